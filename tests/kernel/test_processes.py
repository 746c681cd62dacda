"""<Processes> against the kernel's own lists."""
import collections
from pathlib import Path

import pytest

from harness import PROGRAMS, wait_for
from harness.guest import ADDRESS, background, rdma, sh, wait_for_listener
from harness.processes import holders, start

KINDS = "qp cq mr pd cm_id ctx srq".split()
POD = "0f3b2a1c-5d6e-4f70-8a9b-c0d1e2f3a4b5"


@pytest.fixture
def hold():
    with holders() as start_holder:
        yield start_holder


def usage(registered_bytes=0, **counts):
    return {"gauge-registered_bytes": registered_bytes,
            **{f"gauge-res_{kind}": counts.get(kind, 0) for kind in KINDS}}


def instances(values):
    names = {key.split("/")[0] for key in values if key.startswith(("process", "job"))}
    return names - {"process_kernel"}


def listed_by_rdma():
    """What `rdma resource show` says, by the name that it prints."""
    found = collections.defaultdict(usage)
    for kind in KINDS:
        for entry in rdma("resource", "show", kind):
            if "comm" in entry:
                name = f"process-{entry['comm']}" if "pid" in entry else "process_kernel"
                found[name][f"gauge-res_{kind}"] += 1
                found[name]["gauge-registered_bytes"] += entry.get("mrlen", 0)
    return found


def test_counts_equal_rdma_resource_show_during_rping(collectd):
    start(collectd)
    with background("rping", "-s", "-a", ADDRESS) as server:
        wait_for_listener()
        with background("rping", "-c", "-a", ADDRESS) as client:
            wait_for(lambda: [qp["state"] for qp in rdma("resource", "show", "qp")
                              if "pid" in qp] == ["RTS", "RTS"], "the connection")
            sh(f"kill -STOP {client.pid} {server.pid}")
            expected = listed_by_rdma()
            assert expected["process-rping"]["gauge-res_qp"] == 2
            assert expected["process-rping"]["gauge-res_cm_id"] == 3
            assert expected["process_kernel"]["gauge-res_qp"] == 1
            values = collectd.until(lambda v: all(v.of(n) == expected[n] for n in expected))
            assert instances(values) == {"process-rping"}
    collectd.until(lambda v: v.of("process_kernel") and not instances(v))
    assert collectd.messages("owners") == collectd.messages("process") == []


def test_objects_belong_to_the_process_whichever_thread_made_them(collectd, hold):
    start(collectd)
    holder = hold("train.py", "worker qp 2", "thread qp 3", "thread mr 5000", "thread cq 1",
                  "thread pd 1", "srq 1")
    hold("train_py", "mr 12288")
    expected = usage(17288, qp=5, mr=2, cq=3, pd=3, ctx=2, srq=1)
    values = collectd.until(lambda v: v.of("process-train_py") == expected)
    assert instances(values) == {"process-train_py"}

    holder.ask("mr 4096")
    collectd.until(lambda v: v["process-train_py/gauge-registered_bytes"] == 21384)


def test_2000_qps_stay_exact_when_a_process_exits_mid_dump(collectd, hold, tmp_path):
    # The leaver has the lower ids, so its exit moves the keeper's place in the kernel's list.
    leaver = hold("leaver", "qp 60")
    keeper = hold("keeper", "qp 2000", "mr 5000")
    pid = keeper.process.pid
    assert sum(qp.get("pid") == pid for qp in rdma("resource", "show", "qp")) == 2000

    pause = tmp_path / "pause"
    start(collectd, env={"LD_PRELOAD": str(PROGRAMS / "pause_dump.so"), "PAUSE_DUMP": str(pause)})
    collectd.until(lambda v: v["process-leaver/gauge-res_qp"] == 60)
    pause.write_text("")
    wait_for(pause.read_text, "a dump to pause")
    # Other groups go on meanwhile, and the last scan's values are not sent again.
    collectd.until(lambda v: v["rxe0-1/gauge-active"] == 1 and not instances(v))
    leaver.end()
    pause.unlink()
    while not instances(values := collectd.take_round()):
        pass
    assert values.of("process-keeper") == usage(5000, qp=2000, mr=1, cq=1, pd=1, ctx=1)
    assert instances(values) == {"process-keeper"}
    assert collectd.messages("owners") == []


def test_a_neighbour_that_never_rests_does_not_hide_a_leak(collectd, hold):
    hold("churner", "churn 600")
    leaker = hold("leaker")
    start(collectd)
    for regions in (1, 2, 3):
        leaker.ask("mr 1000")
        values = collectd.until(lambda v: v["process-leaker/gauge-res_mr"] == regions)
        assert values["process-leaker/gauge-registered_bytes"] == regions * 1000
        assert values["process-churner/gauge-res_mr"] > 0


def test_a_name_keeps_its_instance_while_it_lives(collectd, hold):
    first = hold("first", "qp 1")
    start(collectd, "Limit 1")
    collectd.until(lambda v: instances(v) == {"process-first"})
    hold("bigger", "qp 4")
    values = collectd.until(lambda v: v["process_other/gauge-res_qp"] == 4)
    assert instances(values) == {"process-first", "process_other"}
    first.end()
    collectd.until(lambda v: instances(v) == {"process-bigger"})


def test_jobs_come_from_cgroups_of_both_versions(collectd, hold, tmp_path):
    v1, v2 = tmp_path / "v1", tmp_path / "v2"
    sh(f"mkdir {v1} {v2}; mount -t cgroup -o none,name=jobs none {v1}; mount -t cgroup2 none {v2}")
    try:
        for qps, group in enumerate([
                v1 / "slurm/uid_0/job_41/step_0",
                v2 / "system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
                v2 / "system.slice/slurmstepd.scope/job_42/step_1/user/task_0",
                v2 / f"kubepods/burstable/pod{POD}/app",
                v2 / "user.slice"], start=1):
            group.mkdir(parents=True)
            (group / "cgroup.procs").write_text(str(hold("rank", f"qp {qps}").process.pid))
    finally:
        sh(f"umount {v1} {v2}")
    start(collectd, 'GroupBy "job"')
    values = collectd.until(instances)
    assert {name: values[f"{name}/gauge-res_qp"] for name in instances(values)} == {
        "job-41": 1, "job-42": 5, "job-" + POD.replace("-", "_"): 4, "job_other": 5}


def test_threads_are_resolved_under_proc_root(collectd, hold, tmp_path):
    pid = hold("real", "qp 2").process.pid
    hold("hidden", "qp 3")
    folder = Path(tmp_path, "proc", str(pid))
    folder.mkdir(parents=True)
    (folder / "status").write_text(f"Name:\tx\nTgid:\t{pid}\n")
    (folder / "comm").write_text("from/root\n")
    start(collectd, outside=f'ProcRoot "{folder.parent}"')
    for _ in range(2):
        values = collectd.until(instances)
    assert {name: values[f"{name}/gauge-res_qp"] for name in instances(values)} == {
        "process-from_root": 2, "process_other": 3}
    assert len(collectd.messages(f"Cannot look up a process under {folder.parent}")) == 1
