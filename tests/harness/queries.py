"""Counts what a round asks of the stand-in adapter's firmware. For the test guest only."""
import statistics

from harness import wait_for


def per_round(collectd, adapter, config):
    """The most frequent count of a few rounds, which leaves out discovery."""
    # Both plugins read in the same burst, with a pause after it.
    collectd.launch(config, interval=1, capture=False)
    wait_for(lambda: "read-loop" in collectd.log and adapter.queries, "the first round")
    totals = [quiet_total(adapter, 0)]
    while len(totals) < 8:
        totals.append(quiet_total(adapter, totals[-1]))
    collectd.stop()
    adapter.firmware(queries=0)
    (collectd.folder / "log").unlink()
    return statistics.mode(b - a for a, b in zip(totals, totals[1:]))


def quiet_total(adapter, above):
    """The count, once it has risen and then stood still for four looks."""
    seen = []

    def is_quiet():
        seen.append(adapter.queries)
        return seen[-1] > above and seen[-4:] == seen[-1:] * 4
    wait_for(is_quiet, "the end of a round")
    return seen[-1]
