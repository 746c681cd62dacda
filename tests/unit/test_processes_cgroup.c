#include "kernel/cgroup.h"
#include "unit.h"

#include "base/util.h"

#define DASHED "0f3b2a1c-5d6e-4f70-8a9b-c0d1e2f3a4b5"
#define POD "0f3b2a1c_5d6e_4f70_8a9b_c0d1e2f3a4b5"
#define SLUID "sEKNKTV3WPV500"
#define STATIC_POD "0123456789abcdef0123456789abcdef"

TEST(jobs_and_pods_are_found_in_every_layout) {
  static const char *const cases[][2] = {
      {"12:pids:/system.slice/slurmd.service\n"
       "7:cpu,cpuacct:/slurm/uid_1000/job_77/step_batch/task_0\n0::/",
       "77"},
      {"4:freezer:/slurm_node7/uid_0/job_8", "8"},
      {"0::/system.slice/slurmstepd.scope/job_12345/step_0/user/task_0",
       "12345"},
      {"0::/../../job_9/step_extern/user", "9"},
      {"0::/system.slice/slurmstepd.scope/" SLUID "/step_0/user/task_0", SLUID},
      {"0::/system.slice/node7_slurmstepd.scope/" SLUID, SLUID},
      {"0::/../../" SLUID "/step_batch/user/task_0", SLUID},
      {"0::/kubepods/pod" DASHED "/4a/slurmstepd.scope/" SLUID "/step_0",
       SLUID},
      {"3:memory:/kubepods/burstable/pod" DASHED "/4a5b", POD},
      {"0::/kubepods.slice/kubepods-besteffort.slice/"
       "kubepods-besteffort-pod" POD ".slice/cri-containerd-4a5b.scope",
       POD},
      {"0::/kubepods.slice/kubepods-pod" POD ".slice/crio-4a5b.scope", POD},
      {"0::/system.slice/containerd.service/"
       "kubepods-burstable-pod" POD ".slice:cri-containerd:4a5b",
       POD},
      {"0::/../../pod" STATIC_POD "/4a5b", STATIC_POD},
      {"0::/kubepods/pod" DASHED "/4a/system.slice/slurmstepd.scope/job_3",
       "3"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char id[JOB_ID_SIZE];
    assert_true(cgroup_job(cases[i][0], id));
    assert_string_equal(id, cases[i][1]);
  }
}

TEST(lookalikes_are_no_jobs) {
  static const char *const cases[] = {
      "",
      "0::/",
      "0::/user.slice/job_5",
      "2:cpu:/slurm\n1:memory:/job_5",
      "0::/system.slice/slurmstepd.scope/system",
      "0::/slurm/job_",
      "0::/slurm/job_5x",
      "0::/slurm/job_123456789012345678901",
      ("0::/user.slice/" SLUID),
      ("0::/slurmstepd.scope/" SLUID "0/step_0"),
      "0::/slurmstepd.scope/sEKNKTV3WPV50/step_0",
      "0::/slurmstepd.scope/sEKNKTV3WPV50U/step_0",
      "0::/slurmstepd.scope/seknktv3wpv500/step_0",
      "0::/system.slice/podman.service",
      "0::/machine.slice/libpod-" STATIC_POD ".scope",
      "0::/kubepods/pod" DASHED "0",
      ("0::/kubepods/pod--------" STATIC_POD),
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char id[JOB_ID_SIZE] = "stale";
    assert_false(cgroup_job(cases[i], id));
    assert_string_equal(id, "");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jobs_and_pods_are_found_in_every_layout),
      cmocka_unit_test(lookalikes_are_no_jobs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
