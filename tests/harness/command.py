"""rdmastat while it runs."""
import contextlib
import subprocess

from harness import RDMASTAT


@contextlib.contextmanager
def running(*arguments, **options):
    """Gives the process, with pipes of text from its output and errors. Ends it afterwards."""
    with subprocess.Popen([str(word) for word in (RDMASTAT, *arguments)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def line_with(text, process):
    """The next line of output that holds the text."""
    return next(line.rstrip("\n") for line in process.stdout if text in line)
