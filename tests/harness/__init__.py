"""What the tests, the benchmarks and the demo share."""
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RDMA_BUILD", ROOT / "build"))
PROGRAMS = BUILD / "programs"
# The plugin and rdmastat may come from another build than the tests' own programs.
PRODUCT = Path(os.environ.get("RDMA_PRODUCT", BUILD))
RDMASTAT = PRODUCT / "rdmastat"
# Reference data that is not part of a user's clone.
SHARED = ROOT.parent / "shared" / "data"
IN_GUEST = "RDMA_GUEST" in os.environ
PATIENCE = 90 if IN_GUEST else 30


def wait_for(condition, what, timeout=PATIENCE):
    """Returns the first true result of condition()."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.1 if IN_GUEST else 0.02)
    return result


def run(*command, check=True, **options):
    """Runs a command to its end, and captures its output as text."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", **options)
    if check and result.returncode != 0:
        raise RuntimeError(f"{command} exited with {result.returncode}:\n"
                           f"{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return result


def rdmastat(*arguments, **options):
    return run(RDMASTAT, *arguments, **options)


def require(condition, reason):
    """Skips a test that this machine cannot run. In CI, that is a failure."""
    import pytest
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path):
    """A path in the reference data. Skips the test where that is absent."""
    import pytest
    if not (SHARED / path).exists():
        pytest.skip(f"the reference data {path} is not beside this clone")
    return SHARED / path
