"""A collectd whose values are only counted, so that no writer's cost gets in the way."""
import resource
import struct
import time

from harness import wait_for
from harness.daemon import Collectd

SYSTEMD_LIMIT = ["prlimit", f"--nofile=1024:{resource.getrlimit(resource.RLIMIT_NOFILE)[1]}"]


class CountingCollectd(Collectd):
    def launch(self, config, *, env=None, extra="", **settings):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "counts").write_bytes(bytes(24))
        return super().launch(config, extra=f"LoadPlugin sink\n{extra}", capture=False,
                              env={"SINK_COUNTS": str(self.folder / "counts"), **(env or {})},
                              **settings)

    def _counts(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"collectd ended with {self.process.returncode}:\n{self.log}")
        return struct.unpack("QQQ", (self.folder / "counts").read_bytes())

    @property
    def values(self):
        return self._counts()[0]

    @property
    def rounds(self):
        return self._counts()[1]

    @property
    def heap(self):
        """KiB in use. Resident memory would also count the longest queue there has been."""
        return self._counts()[2] // 1024

    def between_rounds(self):
        """Waits for a round to arrive whole, and returns the values and CPU seconds so far."""
        before = self.values
        wait_for(lambda: self.values != before, "values")
        while (values := self.values) != before:
            before = values
            time.sleep(0.03)
        return values, self.cpu_seconds()

    def cpu_per_value(self, seconds):
        """Whole-daemon CPU microseconds for each value, over whole rounds."""
        values, cpu = self.between_rounds()
        time.sleep(seconds)
        more_values, more_cpu = self.between_rounds()
        return (more_cpu - cpu) / (more_values - values) * 1e6
