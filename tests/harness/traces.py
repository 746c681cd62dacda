"""LTTng traces for `rdmastat fd`: the recorded ones, and made-up ones."""
import collections
import re
import struct
import tarfile
from pathlib import Path

from harness import BUILD, ROOT, rdmastat, require, run

RECORDED = ROOT / "tests" / "data" / "traces"
EPOCH = 1_700_000_000  # of a made-up trace, in seconds

Line = collections.namedtuple("Line", "end duration process tid call result file")
Call = collections.namedtuple("Call", "start end tid pid process call result")


def require_module():
    require((BUILD / "rdma" / "trace.so").exists(), "the module trace.so was not built")


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder)
    return Path(folder) / Path(archive).name.removesuffix(".tar.xz")


def nanoseconds(text):
    return int(text.replace(".", ""))


def lines(trace, *options):
    """The list that rdmastat prints."""
    found = []
    for line in rdmastat("fd", "--unixtime", *options, trace).stdout.splitlines():
        end, duration, process, tid, call, result, file = re.fullmatch(
            r"(\S+) +(\S+) (.+?) +(\d+) (\w+) +(\S+) (.*)", line).groups()
        found.append(Line(nanoseconds(end), nanoseconds(duration), process, int(tid), call,
                          int(result) if result.isdigit() else result, file))
    return found


def summary(trace, *options):
    """The rows of --summary, by the columns up to KIND."""
    head, *rows = map(str.split, rdmastat("fd", "--summary", *options, trace).stdout.splitlines())
    width = head.index("KIND") + 1
    return {tuple(row[:width]): {name: float(text) for name, text in zip(head[width:], row[width:])
                                 if text != "-"} for row in rows}


def calls_by_babeltrace(trace):
    """Every finished system call of a trace with contexts, from babeltrace2's own text."""
    entries, calls = {}, []
    for time, edge, call, tid, pid, process, fields in re.findall(
            r'^\[(\S+)\].* syscall_(entry|exit)_(\w+): .*?'
            r'tid = (\d+), pid = (\d+), procname = "(.*?)" }, (.*)$',
            run("babeltrace2", "--clock-seconds", trace).stdout, re.M):
        if edge == "entry":
            entries[tid] = nanoseconds(time)
        elif tid in entries:
            calls.append(Call(entries.pop(tid), nanoseconds(time), int(tid), int(pid), process,
                              call, int(re.search(r"ret = (-?\d+)", fields)[1])))
    return calls


class Trace:
    """Writes CTF as lttng-modules does. Each event comes a microsecond after the last."""

    HEADER = """/* CTF 1.8 */
        typealias integer { size = 32; align = 8; signed = false; } := u32;
        typealias integer { size = 64; align = 8; signed = false; } := u64;
        typealias integer { size = 64; align = 8; signed = true; } := s64;
        trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
        env { hostname = "node-1.example"; domain = "kernel"; };
        clock { name = monotonic; freq = 1000000000; offset_s = %d; };
        typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := stamp;
        stream {
            event.header := struct { u32 id; stamp timestamp; };
            packet.context := struct { stamp timestamp_begin; stamp timestamp_end;
                u64 content_size; u64 packet_size; u64 packet_seq_num; u64 events_discarded;
                u32 cpu_id; };
            %s
        };
    """

    def __init__(self, folder, *, old_names=False, context=None):
        """With `context`, such as "tid", each event has that field and no switch is written."""
        self.folder, self.old_names, self.context = Path(folder), old_names, context
        self.time = self.begin = 1000
        self.tid = self.discarded = self.sequence = 0
        self.classes, self.packets, self.events = {}, [], []

    def event(self, name, /, **fields):
        self.time += 1000
        shape, data = "", struct.pack("<q", self.tid) if self.context else b""
        for key, value in fields.items():
            if isinstance(value, list):
                shape += f"s64 _{key}[{len(value)}]; "
                data += struct.pack(f"<{len(value)}q", *value)
            elif isinstance(value, int):
                shape += f"s64 _{key}; "
                data += struct.pack("<q", value)
            else:
                shape += f"string _{key}; "
                data += value.encode(errors="surrogateescape") + b"\0"
        number = self.classes.setdefault((name, shape), len(self.classes))
        self.events.append(struct.pack("<IQ", number, self.time) + data)
        return self

    def switch(self, tid, name="job"):
        self.tid = tid
        return self if self.context else self.event("sched_switch", next_comm=name, next_tid=tid)

    def enter(self, call, /, **arguments):
        return self.event(("sys_" if self.old_names else "syscall_entry_") + call, **arguments)

    def leave(self, call, result, /, **more):
        name = "exit_syscall" if self.old_names else "syscall_exit_" + call
        return self.event(name, ret=result, **more)

    def call(self, call, result, /, **arguments):
        return self.enter(call, **arguments).leave(call, result)

    def open(self, path, fd, flags=0):
        return self.call("openat", fd, dfd=-100, filename=path, flags=flags)

    def read(self, *fds):
        for fd in fds:
            self.call("read", 1, fd=fd)
        return self

    def fork(self, child, flags=0, **pids):
        self.enter("clone", **{"clone_flags" if self.old_names else "flags": flags})
        self.event("sched_process_fork", parent_tid=self.tid, child_comm="job", child_tid=child,
                   **pids)
        return self.leave("clone", child)

    def end_packet(self):
        body = b"".join(self.events)
        bits = 8 * (len(body) + 56)
        self.packets.append(struct.pack("<I6QI", 0xC1FC1FC1, self.begin, self.time, bits, bits,
                                        self.sequence, self.discarded, 0) + body)
        self.begin, self.events = self.time, []
        self.sequence += 1
        return self

    def save(self):
        kernel = self.folder / "kernel"
        kernel.mkdir(parents=True)
        (kernel / "channel_0").write_bytes(b"".join(self.end_packet().packets))
        context = f"event.context := struct {{ s64 _{self.context}; }};" if self.context else ""
        (kernel / "metadata").write_text(self.HEADER % (EPOCH, context) + "".join(
            f'event {{ name = "{name}"; id = {number}; fields := struct {{ {shape}}}; }};\n'
            for (name, shape), number in self.classes.items()))
        return self.folder
