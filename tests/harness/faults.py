"""A view of a tree through FUSE, whose reads really fail and really block."""
import os
import resource
import subprocess
from pathlib import Path

from harness import PROGRAMS, run, wait_for


class FaultyTree:
    """Give this to the product as its root. Methods take paths in the tree behind it."""

    def __init__(self, tree, folder):
        self._backing = tree.path
        self._control = Path(folder)
        self.path = self._control / "mount"
        self.path.mkdir(parents=True)
        self._rules = []
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        self._server = subprocess.Popen(["prlimit", f"--nofile={hard}", PROGRAMS / "faultfs",
                                         tree.path, self._control, self.path])
        wait_for(lambda: os.path.ismount(self.path), "the FUSE mount")

    def __str__(self):
        return str(self.path)

    def _name(self, path):
        name = "/" + str(Path(path).relative_to(self._backing))
        return name + "/" if Path(path).is_dir() else name

    def _set(self, rules):
        self._rules = rules
        (self._control / "new").write_text("".join(f"{a} {n} {p}\n" for a, n, p in rules))
        (self._control / "new").rename(self._control / "rules")

    def fail(self, path, error):
        self._set(self._rules + [("fail", error, self._name(path))])

    def block(self, path):
        self._set(self._rules + [("block", 0, self._name(path))])

    def delay(self, path, milliseconds):
        self._set(self._rules + [("delay", milliseconds, self._name(path))])

    def script(self, path, values):
        """Each read of the file gives the next value, and then the last again."""
        Path(path).write_text("".join(f"{value}\n" for value in values))
        self._set(self._rules + [("script", 0, self._name(path))])

    def heal(self, path=None):
        self._set([rule for rule in self._rules if path and rule[2] != self._name(path)])

    def calls(self, call, path):
        """The paths of every "open" or "read" so far of the file, or below the folder."""
        start = f"{call} {self._name(path)}"
        lines = (self._control / "log").read_text().splitlines()
        return [line.split(" ", 1)[1] for line in lines
                if line == start or start.endswith("/") and line.startswith(start)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.heal()
        run("fusermount3", "-uz", self.path, check=False)
        self._server.kill()
        self._server.wait()
