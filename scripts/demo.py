"""Runs a private collectd with the plugin for a few seconds, and prints what it reports."""
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Union

from harness import IN_GUEST, ROOT, guest
from harness.daemon import Collectd, Pair, Round

ROUNDS = 3


def show(value: Union[Pair, float]) -> str:
    if isinstance(value, Pair):
        return f"rx {value.rx:,}  tx {value.tx:,}"
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


def change(new: Union[Pair, float], old: Union[Pair, float]) -> str:
    if isinstance(new, Pair) and isinstance(old, Pair):
        return f"+{new.rx - old.rx:,} rx, +{new.tx - old.tx:,} tx"
    return f"{new - old:+,}"


def print_report(first: Round, last: Round) -> None:
    print(f"\n{len(last)} series. Changes are over {last.time - first.time:.0f} s.")
    for instance in dict.fromkeys(key.split("/")[0] for key in last):
        print(f"\nrdma-{instance}")
        before, zeros = first.of(instance), 0
        for name, value in last.of(instance).items():
            is_counter = not name.startswith("gauge-")
            if name.startswith("derive-") and value == 0:
                zeros += 1
                continue
            moved = is_counter and before.get(name, value) != value
            print(f"  {name:<40}{show(value):>24}  "
                  f"{change(value, before[name]) if moved else ''}".rstrip())
        if zeros:
            print(f"  and {zeros} more {'counter' if zeros == 1 else 'counters'} at 0")


def watch() -> None:
    with tempfile.TemporaryDirectory() as folder, Collectd(folder) as collectd:
        collectd.start(interval=1)
        first = last = collectd.whole_round() if IN_GUEST else collectd.next_round()
        if IN_GUEST:
            guest.rping()
            with guest.write_bw("-n", 200) as client:
                client.wait()
        for _ in range(ROUNDS):
            last = collectd.next_round()
        print_report(first, last)
        for message in collectd.messages():
            print(message)


def main() -> int:
    if any(Path("/sys/class/infiniband").glob("*")):
        watch()
        return 0
    print("This host has no RDMA device. Booting a guest with soft-RoCE, to run rping and\n"
          "ib_write_bw there. This takes about a minute.", flush=True)
    settings = [f"{name}={os.environ[name]}" for name in ("RDMA_BUILD", "PYTHONPATH")]
    runner = ROOT / "tests/kernel/guest"
    # The release's own kernel, which needs no further source of packages.
    is_bookworm = platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm"
    return subprocess.call([runner, "--kernel", "6.1" if is_bookworm else "6.12", "env", *settings,
                            sys.executable, __file__])


if __name__ == "__main__":
    sys.exit(main())
