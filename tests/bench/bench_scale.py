"""How the cost grows from 8 to 800 mlx5 ports."""
import statistics
import tempfile
from pathlib import Path

from harness.bench import Report
from harness.sink import SYSTEMD_LIMIT, CountingCollectd
from harness.tree import Tree

INTERVALS = {8: 0.1, 80: 0.5, 800: 3}
REPEATS = 3
FILES_HELD, FILES_PER_PORT = 12288, 108
# Under this hard limit, every file is opened for each read.
NO_ROOM = ["prlimit", "--nofile=1024:1024"]


def measure(folder, tree, interval, wrapper=SYSTEMD_LIMIT):
    with CountingCollectd(folder / "collectd") as daemon:
        daemon.start(sysfs=tree, interval=interval, wrapper=wrapper).between_rounds()
        daemon.between_rounds()
        return (daemon.cpu_per_value(max(2, 2 * interval)), daemon.status("RssAnon") / 1024,
                daemon.status("Threads"))


def main(folder):
    trees = {ports: Tree(folder / str(ports)) for ports in INTERVALS}
    for ports, tree in trees.items():
        for number in range(ports):
            tree.add(f"mlx5_{number}").add_pcie()
    runs = {ports: [] for ports in INTERVALS}
    reopening = []
    for _ in range(REPEATS):
        reopening.append(measure(folder, trees[80], INTERVALS[80], NO_ROOM)[0])
        for ports, interval in INTERVALS.items():
            runs[ports].append(measure(folder, trees[ports], interval))

    report = Report()
    cpu, memory = {}, {}
    for ports, results in runs.items():
        cpu[ports], memory[ports], threads = map(statistics.median, zip(*results))
        report.figure(f"{ports} ports: whole-daemon CPU per value", cpu[ports], "us")
        report.figure(f"{ports} ports: the daemon's own memory", memory[ports], "MiB")
        report.figure(f"{ports} ports: threads, 11 of them collectd's", threads, at_most=16)
    # 800 ports have more files than are held open, and pay for opening the others.
    held = FILES_HELD / (800 * FILES_PER_PORT)
    reopening = statistics.median(reopening)
    report.figure("80 ports, opening each file for each read", reopening, "us")
    report.figure("CPU per value, 800 / 80 ports", cpu[800] / cpu[80], "x",
                  at_most=1.5 * (held + (1 - held) * reopening / cpu[80]))
    report.figure("memory per added port, 80 to 800 / 8 to 80",
                  (memory[800] - memory[80]) / 10 / (memory[80] - memory[8]), "x", at_most=1.5)
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        main(Path(scratch))
