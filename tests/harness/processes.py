"""Processes that hold RDMA objects, and their jobs. For use inside the test guest only."""
import contextlib
import json
import subprocess
from pathlib import Path

from harness import PROGRAMS, run, wait_for
from harness.guest import sh

BIND = 'GroupBy "job"\nPerPort true\nTraffic true\nBindCounters true'
CGROUPS = Path("/run/jobs")


class Holder:
    """A process with a context, a PD and a CQ. See hold_objects.c for what it can be asked."""

    def __init__(self, name, device):
        self.process = subprocess.Popen([PROGRAMS / "hold_objects", name, device], text=True,
                                        bufsize=1, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "done\n"

    def ask(self, *lines):
        for line in lines:
            print(line, file=self.process.stdin)
            assert self.process.stdout.readline() == "done\n"
        return self

    def join(self, job):
        """Moves it to the cgroup that Slurm would give a job's folder, such as job_7."""
        if not CGROUPS.exists():
            sh(f"mkdir {CGROUPS}; mount -t cgroup2 none {CGROUPS}")
        group = CGROUPS / f"system.slice/slurmstepd.scope/{job}/step_0/user/task_0"
        group.mkdir(parents=True, exist_ok=True)
        (group / "cgroup.procs").write_text(str(self.pid))

    def end(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


@contextlib.contextmanager
def holders(default_device="rxe0"):
    """Gives a function that starts a Holder and asks it the lines. All end afterwards."""
    with contextlib.ExitStack() as stack:
        def start_holder(name, *lines, job=None, device=default_device):
            holder = Holder(name, device)
            stack.callback(holder.end)
            if job:
                holder.join(job)
            return holder.ask(*lines)
        yield start_holder


def start(collectd, options="", outside="", **settings):
    block = f"<Processes>\n{options}\n</Processes>" if options else "Processes true"
    collectd.start(f'Collect "link"\n{outside}\n{block}', **settings)


def rdma(*arguments):
    """iproute2 leaves control characters in a process's name unescaped."""
    return json.loads(run("rdma", "-j", *arguments).stdout, strict=False)


def qps_of(*pids):
    """By their PDs, since the kernel does not name a thread that has ended."""
    pds = {(pd["ifindex"], pd["pdn"]) for pd in rdma("resource", "show", "pd")
           if pd.get("pid") in pids}
    return [qp["lqpn"] for qp in rdma("resource", "show", "qp")
            if (qp["ifindex"], qp.get("pdn")) in pds]


def counted(*pids):
    """What iproute2 says that the counter sets of these processes' QPs have counted."""
    qps = set(qps_of(*pids))
    sets = [entry for entry in rdma("statistic", "qp", "show") if qps & set(entry["lqpn"])]
    return {name: sum(entry[name] for entry in sets) for name in sets[0]
            if name.startswith("rdma_")}


def set_bytes(*holding):
    sums = counted(*(holder.pid for holder in holding))
    return sums["rdma_rx_bytes"], sums["rdma_tx_bytes"]


def mode():
    """How sim0 binds new QPs: "off", "pid on" and so on."""
    text = run("rdma", "statistic", "qp", "mode", "link", "sim0/1").stdout
    return text.split("auto ")[1].split("optional-counters")[0].strip()


def start_binding(collectd, options="", **settings):
    start(collectd, f"{BIND}\n{options}", 'Port "sim0"', **settings)
    wait_for(lambda: "pid" in mode(), "automatic binding")


def fresh(collectd, key):
    """A round with the key, from a scan that began after this call."""
    now = collectd.next_round().time
    objects = key.split("/")[0] + "/gauge-res_qp"
    return collectd.until(lambda v: key in v and v.times[objects] > now)
