"""rdmastat fd --summary on a long trace, beside babeltrace2 doing nothing with it."""
import tempfile
import time

from harness import BUILD, RDMASTAT, SHARED, run
from harness.bench import Report
from harness.traces import unpack

BIG = SHARED / "traces" / "big.tar.xz"
REPEATS = 9


def seconds(*command):
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def main(trace):
    pairs = [(seconds("babeltrace2", "-o", "dummy", trace),
              seconds(RDMASTAT, "fd", "--summary", trace)) for _ in range(REPEATS)]
    reference, ours = map(min, zip(*pairs))
    memory = run("/usr/bin/time", "-f%M", RDMASTAT, "fd", "--summary", trace).stderr

    report = Report()
    report.figure("babeltrace2 -o dummy", reference * 1000, "ms")
    report.figure("rdmastat fd --summary", ours * 1000, "ms")
    report.figure("as a multiple of babeltrace2", ours / reference, at_most=2)
    report.figure("peak memory", int(memory) / 1024, "MiB")
    report.finish()


if not (BUILD / "rdma" / "trace.so").exists():
    print("  skipped: the module trace.so was not built")
elif not BIG.exists():
    print("  skipped: the reference data traces/big.tar.xz is not beside this clone")
else:
    with tempfile.TemporaryDirectory() as scratch:
        main(unpack(BIG, scratch))
