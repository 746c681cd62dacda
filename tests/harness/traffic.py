"""Moves the counters of a laid-out tree by a known pattern."""
import contextlib
import subprocess

from harness import PROGRAMS


@contextlib.contextmanager
def flow(rates, *, step_ms=0.25, period_ms=1000, burst_ms=0):
    """`rates` gives each file's rise a second: one number, or (between bursts, in a burst).

    No file ever rises faster than its higher rate. On a busy machine it may rise more slowly.
    """
    command = [PROGRAMS / "traffic", *(int(ms * 1000) for ms in (step_ms, period_ms, burst_ms))]
    for path, rate in rates.items():
        command += [path, *(rate if isinstance(rate, tuple) else (rate, rate))]
    with subprocess.Popen([str(word) for word in command]) as process:
        try:
            yield process
        finally:
            process.kill()
