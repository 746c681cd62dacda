"""What per-QP counter sets cost, in firmware commands of the stand-in adapter in the guest."""
import os
import sys
import tempfile

from harness import BUILD, IN_GUEST, ROOT, run
from harness.adapter import Adapter
from harness.bench import Report
from harness.daemon import Collectd
from harness.guest import rdma, sh
from harness.processes import holders, start_binding

LIMIT = 16  # the default of SetLimit


def commands(adapter, action):
    before = adapter.queries
    action()
    return adapter.queries - before


def measure_reads(report, adapter, hold):
    sh("rdma statistic qp set link sim0/1 auto pid on")
    holder, sets = hold("rank", "qp 1"), 0
    for wanted in (0, 1, 4, LIMIT):
        holder.ask(*["worker init 1"] * (wanted - sets))
        sets = wanted
        counters = len(rdma("statistic", "show", "link", "sim0/1")[0].keys() - {"ifname", "port"})
        read = commands(adapter, lambda: run("rdma", "statistic", "show", "link", "sim0/1"))
        report.figure(f"a read of {counters} hw counters, {sets} sets", read, "commands",
                      at_most=1 + sets * counters)
        dump = commands(adapter, lambda: run("rdma", "statistic", "qp", "show"))
        # A set that does not fit a datagram is queried again for the next.
        report.figure(f"a dump of {sets} sets", dump, "commands", at_most=1.25 * sets)
    holder.end()


def measure_limit(report, hold):
    with tempfile.TemporaryDirectory() as folder, Collectd(folder) as collectd:
        start_binding(collectd)
        holder = hold("rank", *["worker init 1"] * LIMIT, job="job_1")
        for qps in range(LIMIT + 1, 3 * LIMIT, 8):
            holder.ask(*["worker init 1"] * (1 if qps == LIMIT + 1 else 8))
            values = collectd.until(lambda v: v["job-1/gauge-res_qp"] == qps)
        report.figure(f"sets once {qps} threads have made QPs", values["sim0-1/gauge-counter_sets"],
                      at_most=LIMIT + 1)


def main():
    if not IN_GUEST:
        guest = ROOT / "tests/kernel/guest"
        os.execv(guest, [guest, "--", "env", f"RDMA_BUILD={BUILD}", f"PYTHONPATH={ROOT}/tests",
                         sys.executable, __file__])
    report = Report()
    with Adapter() as adapter:
        adapter.add_roce("sim0")
        with holders("sim0") as hold:
            measure_reads(report, adapter, hold)
            measure_limit(report, hold)
    report.finish()


main()
