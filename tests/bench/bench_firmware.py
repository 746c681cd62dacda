"""The default groups at Interval 10, when each read is a firmware command."""
import concurrent.futures
import itertools
import tempfile
from pathlib import Path

from harness import firmware
from harness.bench import Report
from harness.daemon import Collectd
from harness.faults import FaultyTree
from harness.sink import SYSTEMD_LIMIT
from harness.tree import Tree

ROUNDS = 5
# The small cases mostly sleep, and run side by side. A large one keeps its FUSE server busy, which
# would hold up the replies of another.
ALONE_FROM = 256
CASES = list(itertools.product((8, 64, 256), (False, True)))


def measure(folder, milliseconds, ports, one_queue):
    tree = Tree(folder / "sys")
    history = firmware.History()
    with FaultyTree(tree, folder / "fuse") as faulty, Collectd(folder / "collectd") as collectd:
        instances = firmware.lay_out(tree, faulty, ports, milliseconds, one_queue=one_queue)
        # The CM counters need no firmware, and would only load the FUSE server.
        collectd.start('Collect "link" "traffic" "counters" "hw" "events"', sysfs=faulty,
                       interval=10, wrapper=SYSTEMD_LIMIT)
        while history.rounds < ROUNDS:
            history.add(collectd.take_round())
        return history, instances, len(collectd.messages())


def main(folder):
    report = Report()
    for milliseconds in (0.2, 1, 5):
        with concurrent.futures.ThreadPoolExecutor(len(CASES)) as pool:
            runs = []
            for ports, one_queue in CASES:
                if ports >= ALONE_FROM:
                    concurrent.futures.wait(runs)
                runs.append(pool.submit(measure, folder / f"{milliseconds}-{ports}-{one_queue}",
                                        milliseconds, ports, one_queue))
        for (ports, one_queue), run in zip(CASES, runs):
            history, instances, messages = run.result()
            print(f"  {ports} ports, {milliseconds} ms a read,",
                  "one queue" if one_queue else "separate cards")
            report.figure("  largest error of a rate",
                          100 * max(history.rate_errors(instances), default=1), "%", at_most=2)
            report.figure("  stalls", history.most("plugin/gauge-devices_stalled"), at_most=0)
            report.figure(f"  of {ROUNDS} rounds, the fewest with a port's traffic",
                          history.fewest(instances, "if_octets-total"), at_least=ROUNDS - 2)
            report.figure("  the fewest with its error counters",
                          history.fewest(instances, "derive-symbol_error"))
            report.figure("  messages", messages, at_most=1)
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        main(Path(scratch))
