"""What <Burst> sees of 100 Gb/s when each read takes the firmware's time."""
import statistics
import tempfile
from pathlib import Path

from harness.bench import Report
from harness.daemon import Collectd
from harness.faults import FaultyTree
from harness.traffic import flow
from harness.tree import Tree

HEIGHT = 100e9
BUDGET = 0.2
READS = 4  # of a sample
ROUNDS = 4
OPTIONS = 'Collect "pcie"\n<Burst>\nSampleInterval 0.001\n</Burst>'


def watch(folder, faulty, *names):
    """Each series' values, from all ports, once the pace has settled."""
    with Collectd(folder / "collectd") as collectd:
        collectd.start(OPTIONS, sysfs=faulty, interval=2)
        collectd.until(lambda values: any(key.endswith(names[0]) for key in values))
        rounds = [collectd.take_round() for _ in range(ROUNDS)]
    return [[value for values in rounds for key, value in values.items() if key.endswith(name)]
            for name in names]


def cards(folder, count):
    tree = Tree(folder / "sys")
    return tree, [tree.add(f"mlx5_{n}").port.path / "counters/port_xmit_data" for n in range(count)]


def bursts(report, folder):
    tree, files = cards(folder, 8)
    with FaultyTree(tree, folder / "fuse") as faulty, flow(
            dict.fromkeys(files, (0, HEIGHT / 32)), step_ms=0.5, burst_ms=100):
        for read_ms in (0.2, 0.5, 1, 5):
            faulty.firmware(read_ms)
            peaks, rates = map(statistics.median, watch(
                folder, faulty, "tx_peak_bits_per_second", "burst_samples_per_second"))
            title = f"8 cards, {read_ms} ms a read"
            report.figure(f"{title}: samples of a port", rates, "per s")
            report.figure(f"{title}: a card's time", 100 * rates * READS * read_ms / 1000, "%",
                          at_most=100 * BUDGET)
            report.figure(f"{title}: a 100 ms burst's height", 100 * peaks / HEIGHT, "%",
                          at_least=75 if read_ms <= 0.5 else None)


def steady(report, folder):
    tree, files = cards(folder, 16)
    with FaultyTree(tree, folder / "fuse") as faulty:
        faulty.flow(files, HEIGHT / 32)
        faulty.firmware(5)
        [p99] = watch(folder, faulty, "tx_p99_bits_per_second")
    report.figure("16 cards, 5 ms a read: lowest p99 of a steady flow", 100 * min(p99) / HEIGHT,
                  "%", at_least=94)


def main():
    report = Report()
    for part in (bursts, steady):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            part(report, Path(folder))
    report.finish()


if __name__ == "__main__":
    main()
