"""A command in a private tmux, whose screen a test can read."""
import os
import shlex
import shutil
from pathlib import Path

from harness import require, run, wait_for


class Terminal:
    """Runs the command in `folder`. Afterwards the screen says "exit <status>"."""

    def __init__(self, folder, *command, size=(80, 24), **environment):
        require(shutil.which("tmux"), "tmux is not installed")
        self._folder = Path(folder)
        self._environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        # readline sets the last two in pytest, and ncurses would then keep to that size.
        for name in ("NO_COLOR", "COLUMNS", "LINES"):
            self._environment.pop(name, None)
        words = ["env", *(f"{name}={value}" for name, value in environment.items()), *command]
        script = f'trap : INT; {shlex.join(map(str, words))}; echo "exit $?"; exec sleep 600'
        self._tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, script)

    def _tmux(self, *arguments, check=True):
        # A relative path, since that of a socket must be short.
        return run("tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *arguments, check=check,
                   cwd=self._folder, env=self._environment).stdout

    def screen(self, colours=False):
        return self._tmux("capture-pane", "-pe" if colours else "-p")

    def until(self, condition):
        """The first screen that meets the condition, or that holds it if it is text."""
        def met():
            screen = self.screen()
            return (condition(screen) if callable(condition) else condition in screen) and screen
        try:
            return wait_for(met, repr(condition))
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the screen:\n{self.screen()}") from None

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self._tmux("resize-window", "-x", columns, "-y", rows)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server", check=False)
