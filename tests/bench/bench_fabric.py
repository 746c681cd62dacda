"""<Fabric> on 2,048 simulated hosts, against ibqueryerrors and against a tenth of the ports."""
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness.bench import Report
from harness.daemon import Collectd
from harness.subnet import IS_INSTALLED, Subnet, fat_tree
from harness.tree import Tree

POD = "fabric-pod"
SWEEPS = 5
INTERVAL = 1.5
# collectd's cache takes far more for each series than the plugin does, so a filter lets through
# only the summary. The plugin still reads and dispatches everything.
FILTER = """LoadPlugin match_regex
<Chain "PreCache">
  <Rule>
    <Match "regex">
      PluginInstance "^switch-"
    </Match>
    Target "stop"
  </Rule>
</Chain>"""


def thread_cpu_seconds(collectd, name):
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{collectd.process.pid}/task").iterdir()
               if (task / "comm").read_text().strip() == name) / 1e9


def watch(subnet, folder):
    """A steady sweep's seconds, MADs and CPU seconds, and collectd's peak memory in MB."""
    with Collectd(folder / "collectd") as collectd:
        collectd.start('<Fabric "pod">\nPort "ibsim0:1"\n</Fabric>', sysfs=Tree(folder / "sys"),
                       env=subnet.env(), interval=INTERVAL, extra=FILTER)
        sweeps, cpu = [], []
        while len(sweeps) <= SWEEPS:
            values = collectd.take_round(120)
            if f"{POD}/gauge-sweep_time_us" in values:
                sweeps.append(values.of(POD))
                cpu.append(thread_cpu_seconds(collectd, "rdma-fabric"))
        assert sweeps[-1]["derive-mad_timeouts"] == sweeps[-1]["gauge-switches_unreachable"] == 0
        return (statistics.median(sweep["gauge-sweep_time_us"] for sweep in sweeps[1:]) / 1e6,
                (sweeps[-1]["derive-mads"] - sweeps[0]["derive-mads"]) / SWEEPS,
                (cpu[-1] - cpu[0]) / SWEEPS, collectd.status("VmHWM") / 1024)


def time_ibqueryerrors(subnet):
    start = time.monotonic()
    assert "nodes checked" in subnet.tool("ibqueryerrors", check=False).stdout
    return time.monotonic() - start


def main():
    if not IS_INSTALLED:
        sys.exit("ibsim, opensm or infiniband-diags is not installed")
    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Subnet(folder / "small") as subnet:  # 615 switch ports
            small = watch(subnet.start(fat_tree(15, 21, 10, spare=0)), folder / "a")
        with Subnet(folder / "large") as subnet:  # 6,144
            subnet.start(fat_tree(64, 32, 32, spare=0))
            theirs = statistics.median(time_ibqueryerrors(subnet) for _ in range(3))
            subnet.tool("ibqueryerrors", env=subnet.watched_env(), check=False)
            their_mads = len(subnet.mads())
            seconds, mads, cpu, memory = watch(subnet, folder / "b")

    report.figure("ibqueryerrors, 2,048 hosts", theirs * 1e3, "ms")
    report.figure("  its MADs", their_mads)
    report.figure("a steady sweep of 6,144 ports", seconds * 1e3, "ms")
    report.figure("  its MADs", mads)
    report.figure("  its thread's CPU time", cpu * 1e3, "ms")
    report.figure("sweep / ibqueryerrors", seconds / theirs, at_most=1 / 3)
    report.figure("collectd's peak memory, without its cache", memory, "MB", at_most=100)
    report.figure("ten times the ports: time", seconds / small[0], "x", at_most=12)
    report.figure("ten times the ports: MADs", mads / small[1], "x", at_most=12)
    report.figure("ten times the ports: CPU time", cpu / small[2], "x", at_most=12)
    report.finish()


main()
