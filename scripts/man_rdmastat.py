"""Prints rdmastat(1), made from the program's own help. Arguments: the program and a date."""
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# An option or a command, and then what it does. Deeper lines continue the description.
ENTRY = re.compile(r" {2,6}(\S+(?: \S+)*)(?: {2,}(.*))?")

EXIT_STATUSES = {
    "0": "Success, or the user ended the command with Ctrl-C. For doctor: all is fine.",
    "1": "A failure, which standard error names: a device is missing or was left out, an input "
         "cannot be read, or the output cannot be written. For doctor: a warning.",
    "2": "A mistake in the arguments. For doctor also: something is critical, or the check could "
         "not be made.",
}
PORTS = """The options -d and -x take the same names as Port in collectd-rdma(5):
  mlx5_0          every port of a device
  mlx5_0:1        one port; also mlx5_0-1
  'mlx5_*'        a glob, with *, ?, [0-3] or {0,10}
  '/^mlx5_.:1$/'  an extended regular expression on device:port
  a,b             a list; separate arguments do as well
  ^a,b            all but these, as in NCCL and UCX
"""


def escape(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def is_table(lines: list[str]) -> bool:
    return bool(re.match(r" {2,6}(-|\S+(?: \S+)? {2,}\S)", lines[0]))


def table(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if entry := ENTRY.fullmatch(line):
            yield from (".TP", f"\\fB{escape(entry[1])}\\fR")
            line = entry[2] or ""
        if line:
            yield escape(line.strip())


def example(lines: list[str]) -> Iterator[str]:
    yield from (".RS", ".PP", ".nf", *(escape(line[2:]) for line in lines), ".fi", ".RE")


def render(text: str) -> Iterator[str]:
    """Help is made of prose at the margin and of indented blocks."""
    for block in re.findall(r"(?:^ .*\n)+|(?:^\S.*\n)+", text, re.M):
        lines = block.splitlines()
        if not block.startswith(" "):
            yield from (".PP", *map(escape, lines))
        else:
            yield from table(lines) if is_table(lines) else example(lines)


def page(program: Path, date: str) -> Iterator[str]:
    def ask(*arguments: str) -> str:
        return subprocess.check_output([program, *arguments], text=True)

    usage, overview = ask("--help").removeprefix("Usage: ").split("\n", 1)
    yield f'.TH RDMASTAT 1 {date} "collectd-rdma {ask("--version").split()[1]}"'
    yield from (".SH NAME", "rdmastat \\- show RDMA ports, connections and NIXL agents")
    yield from (".SH SYNOPSIS", escape(usage), ".SH DESCRIPTION", *render(overview))
    yield ".SH COMMANDS"
    for line in overview.split("Commands:\n")[1].split("\n\n")[0].splitlines():
        usage, _, text = ask("help", line.split()[0]).removeprefix("Usage: ").partition("\n\n")
        yield from (f'.SS "{escape(" ".join(usage.split()))}"', *render(text))
    yield from (".SH CHOOSING PORTS", *render(PORTS), ".SH EXIT STATUS")
    for status, meaning in EXIT_STATUSES.items():
        yield from (".TP", f".B {status}", escape(meaning))
    yield from (".PP", "A command whose statuses differ says so above.")
    yield from (".SH ENVIRONMENT", ".TP", ".B NO_COLOR", "If set, there is no colour.")
    yield from (".SH SEE ALSO", ".BR collectd\\-rdma (5),", ".BR rdma (8)")


if __name__ == "__main__":
    print(*page(Path(sys.argv[1]).resolve(), sys.argv[2]), sep="\n")
