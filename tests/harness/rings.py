"""A NIXL agent's side of a telemetry ring, in every format."""
import fcntl
import mmap
import os
import signal
import struct
import subprocess
from pathlib import Path

from harness import RDMASTAT, wait_for

ERRORS = ("not_posted invalid_param backend not_found mismatch not_allowed repost_active unknown "
          "not_supported remote_disconnect canceled no_telemetry").split()
COMMON_EVENTS = [f"agent_{name}" for name in (
    "tx_bytes", "rx_bytes", "tx_requests_num", "rx_requests_num", "memory_registered",
    "memory_deregistered", "xfer_time", "xfer_post_time", *(f"err_{error}" for error in ERRORS))]
DROPPED = "agent_telemetry_events_dropped"
PHASES_DROPPED = "agent_trace_phases_dropped"
VERSIONS = (1, 2, 3, 4, 5, 6)
GARBAGE = 0x7FFD5EED


def event_names(version):
    """The events of a format, in the order of their ids."""
    later = [] if version < 4 else [DROPPED] if version == 4 else [PHASES_DROPPED, DROPPED]
    return COMMON_EVENTS + later


def transfer(size=4096, time=100, post_time=10, direction="tx"):
    """The four events of one completed transfer."""
    return [("agent_xfer_post_time", post_time), ("agent_xfer_time", time),
            (f"agent_{direction}_bytes", size), (f"agent_{direction}_requests_num", 1)]


class Ring:
    """Creates a ring, or resets an existing file in place as formats 1 to 5 do.

    Like a real producer, it keeps only a mapping. Any version above 6 has the layout of 6,
    unless `compact`.
    """

    def __init__(self, path, version=6, capacity=4096, compact=False):
        self.path, self.version, self.capacity = Path(path), version, capacity
        padded = version >= 6 and not compact
        self.header_size = 512 if padded else 40
        self.slot_size = 56 if version == 1 else 16
        self.offsets = {"write_pos": 0, "read_pos": 256 if padded else 8, "version": 16,
                        "capacity": 8 if padded else 24, "mask": 24 if padded else 32}
        self._ids = {name: number for number, name in enumerate(event_names(version))}

        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o644), "r+b") as file:
            file.truncate(self.header_size + capacity * self.slot_size)
            self._map = mmap.mmap(file.fileno(), 0)
        self._words = memoryview(self._map).cast("Q")
        # One copy, so that no load on the machine can come between the fields.
        header = bytearray(self.header_size)
        for field, value in (("capacity", capacity), ("mask", capacity - 1)):
            struct.pack_into("Q", header, self.offsets[field], value)
        self._map[:self.header_size] = header
        self["version"] = version << 32 | version

    def __getitem__(self, field):
        return self._words[self.offsets[field] // 8]

    def __setitem__(self, field, value):
        self._words[self.offsets[field] // 8] = value

    @property
    def backlog(self):
        return (self["write_pos"] - self["read_pos"]) % self.capacity

    def _slot(self, event, value):
        if self.version == 1:
            if event.startswith("agent_err_"):
                event = "NIXL_ERR_" + event.removeprefix("agent_err_").upper()
            return struct.pack("Qi32sIQ", 1, 1, event.encode(), GARBAGE, value)
        number = self._ids.get(event, event)
        words = (1, number) if self.version == 2 else (number, GARBAGE)
        return struct.pack("IIQ", *words, value)

    def write(self, events):
        """Flushes (name or id, value) pairs at once, and returns how many found room."""
        events = events[:self.capacity - 1 - self.backlog]
        position = self["write_pos"]
        for event, value in events:
            start = self.header_size + position * self.slot_size
            self._map[start:start + self.slot_size] = self._slot(event, value)
            position = (position + 1) % self.capacity
        self["write_pos"] = position
        return len(events)

    def reset(self):
        """Zeroes both positions and leaves the old slots, as a restart in place does."""
        header = bytearray(self._map[:self.header_size])
        for field in ("write_pos", "read_pos"):
            struct.pack_into("Q", header, self.offsets[field], 0)
        self._map[:self.header_size] = header

    def close(self):
        self._words.release()
        self._map.close()


def is_locked(path):
    """Whether a consumer holds the ring, as a format 6 producer tests it."""
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def replace(path, events=(), **layout):
    """Puts a new ring, on a new inode, in the place of `path`."""
    ring = Ring(Path(path).parent.with_name("next-ring"), **layout)
    ring.write(list(events))
    ring.path = ring.path.rename(path)
    return ring


def lay_out_dead(folder, count, events=(), **layout):
    """Fills a folder with rings whose agents have ended."""
    first = Ring(Path(folder) / "dead-0", **layout)
    first.write(list(events))
    first.close()
    content = first.path.read_bytes()
    used = first.header_size + len(events) * first.slot_size
    for number in range(1, count):
        with open(first.path.with_name(f"dead-{number}"), "wb") as file:
            file.write(content[:used])
            file.truncate(len(content))


def block(directory, options="", label="test"):
    """A <NIXL> block for the plugin's configuration."""
    return f'<NIXL "{label}">\nDirectory "{directory}"\n{options}\n</NIXL>\n'


class Follow:
    """A running `rdmastat nixl`."""

    def __init__(self, folder, *arguments):
        self._out, self._err = folder / "stdout", folder / "stderr"
        with open(self._out, "w") as out, open(self._err, "w") as err:
            self.process = subprocess.Popen([RDMASTAT, "nixl", *arguments], stdout=out, stderr=err)

    out = property(lambda self: self._out.read_text())
    err = property(lambda self: self._err.read_text())

    def wait_for(self, text, times=1):
        wait_for(lambda: (self.out + self.err).count(text) >= times, text)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
