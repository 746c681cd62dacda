"""Changes the real RDMA stack. For use inside the test guest only."""
import contextlib
import json
import subprocess

from harness import IN_GUEST, PATIENCE, run, wait_for

ADDRESS = "192.0.2.1"  # of rxe0


def sh(script):
    assert IN_GUEST, "this would change the host's devices"
    return run("sh", "-ec", script).stdout


def rdma(*arguments):
    return json.loads(run("rdma", "-j", *arguments).stdout)


@contextlib.contextmanager
def background(*command):
    """Runs a command, and ends it afterwards if it has not ended."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_listener():
    wait_for(lambda: "LISTEN" in run("rdma", "resource", "show", "cm_id").stdout, "a listener")


def rping(count=5):
    """One whole connection of rxe0 to itself."""
    with background("rping", "-s", "-a", ADDRESS, "-C", count) as server:
        wait_for_listener()
        run("rping", "-c", "-a", ADDRESS, "-C", count)
        server.wait(PATIENCE)


@contextlib.contextmanager
def write_bw(*options):
    """Runs ib_write_bw from rxe0 to itself, and gives the client's process."""
    command = ["ib_write_bw", "-d", "rxe0", "-x", "1", "-F", *options]
    with background(*command):
        wait_for(lambda: run("ss", "-Hltn", "sport = :18515").stdout, "the ib_write_bw server")
        with background(*command, "127.0.0.1") as client:
            yield client


@contextlib.contextmanager
def soft_roce(name, netdev):
    """A second device on a veth pair: `netdev` and its peer, `netdev` with a p added."""
    sh(f"ip link add {netdev} type veth peer name {netdev}p; ip link set {netdev}p up;"
       f"ip link set {netdev} up; rdma link add {name} type rxe netdev {netdev}")
    try:
        yield
    finally:
        sh(f"ip link del {netdev}")
        wait_for(lambda: len(rdma("dev")) == 1, "the device to go")
