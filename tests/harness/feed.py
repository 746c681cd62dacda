"""Counters in a tree that rise at known rates."""
import threading
import time

import pytest

# 400 Gb/s out and 100 Gb/s in. The files count 4-byte words.
TRAFFIC = {"counters/port_xmit_data": 12.5e9, "counters/port_rcv_data": 3.125e9}
TX_BYTES_PER_SECOND = 50e9
RX_BYTES_PER_SECOND = 12.5e9


def near(rate):
    """The files lag the clock a little. When load makes that worse, wait for a later value."""
    return pytest.approx(rate, rel=0.02)


class Feed:
    """While entered, each of a port's files in `rates` rises by that much a second."""

    def __init__(self, port, rates, start=0):
        self._port, self._rates = port, rates
        self._origin = (time.monotonic(), start)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def reset(self):
        """Counts from 0 again."""
        self._origin = (time.monotonic(), 0)

    def _write(self):
        since, start = self._origin
        for name, rate in self._rates.items():
            self._port.write(name, start + int(rate * (time.monotonic() - since)))

    def _run(self):
        while not self._done.wait(0.005):
            self._write()

    def __enter__(self):
        self._write()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
