"""What <Burst> costs on 8 busy ports at 1 ms, beside a bare loop over the same files."""
import statistics
import tempfile
import time
from pathlib import Path

from harness import PROGRAMS, run
from harness.bench import Report
from harness.daemon import Collectd
from harness.traffic import flow
from harness.tree import Tree

PORTS = 8
REPEATS = 7
SECONDS = 1
FILES = ["port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets"]
OPTIONS = 'Collect "pcie"\n<Burst>\nSampleInterval 0.001\n{}\n</Burst>'


def daemon_cost(folder, tree, more=""):
    """The part of a core that the whole daemon takes, and the samples a second of a port."""
    with Collectd(folder) as collectd:
        collectd.start(OPTIONS.format(more), sysfs=tree, interval=SECONDS)
        key = "mlx5_0-1/gauge-burst_samples_per_second"
        collectd.until(lambda values: key in values)
        cpu, start = collectd.cpu_seconds(), time.monotonic()
        rate = collectd.take_round()[key]
        return (collectd.cpu_seconds() - cpu) / (time.monotonic() - start), rate


def main():
    report = Report()
    runs = []
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        tree = Tree(Path(folder) / "sys")
        ports = [tree.add(f"mlx5_{number}").port for number in range(PORTS)]
        files = [port.path / "counters" / name for port in ports for name in FILES]
        with flow(dict.fromkeys(files, 1e9), step_ms=1):
            for _ in range(REPEATS):
                core, rate = daemon_cost(Path(folder) / "collectd", tree)
                bare_rate, bare_round = map(float, run(PROGRAMS / "bare_pread", 1000, SECONDS,
                                                       *files).stdout.split())
                with_core, with_rate = daemon_cost(Path(folder) / "collectd", tree,
                                                   f'RecordDirectory "{folder}"')
                runs.append((bare_rate * bare_round, core, rate, core / rate / bare_round,
                             with_core / with_rate / (core / rate)))

    bare, core, rate, ratio, recording = map(statistics.median, zip(*runs))
    report.figure("8 ports at 1 ms: bare loop", 100 * bare, "% core")
    report.figure("8 ports at 1 ms: collectd with <Burst>", 100 * core, "% core")
    report.figure("samples achieved on each port", rate, "per s")
    report.figure("CPU per sample, <Burst> / bare loop", ratio, "x", at_most=1.5)
    report.figure("CPU per sample, with the flight recorder / without", recording, "x", at_most=1.1)
    report.finish()


if __name__ == "__main__":
    main()
