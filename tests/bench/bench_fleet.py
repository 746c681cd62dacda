"""What a fleet costs its receiver and InfluxDB. docs/fleet.md scales these figures up."""
import random
import re
import socket
import tempfile
import time
from pathlib import Path

from harness.bench import Report
from harness.daemon import Collectd
from harness.examples import start_with
from harness.fleet import HOSTS, PORTS, Fleet, lay_out_host
from harness.servers import LOOPBACK, InfluxDB, free_port, poll

INTERVAL = 10
ROUNDS = 6
GROUPS = "link traffic counters hw cm events pcie".split()
LEAN = 'Collect "link" "traffic" "events"'


def complete_round(daemon):
    return daemon.until(lambda values: values["plugin/gauge-ports"] == PORTS
                        and values["plugin/gauge-devices_stalled"] == 0)


def count_values(report, folder, tree):
    for group in GROUPS:
        with Collectd(folder / group) as daemon:
            values = complete_round(daemon.start(f'Collect "{group}"', sysfs=tree))
        report.figure(f"values of one adapter with one port: {group}",
                      len(values.of("mlx5_0-1")) + len(values.of("mlx5_0")))


def measure_wire(report, folder, tree, label, options):
    """Catches 20 rounds of one host. Returns its values in a round."""
    port = free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as sink, Collectd(folder / label) as daemon:
        sink.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        sink.bind((LOOPBACK, port))
        start_with(daemon, tree, "fleet-sender.conf", {25827: port}, options, interval=0.2,
                   hostname=HOSTS[0])
        per_round = len(complete_round(daemon))
        sizes, values = [], 0
        while values < 20 * per_round:
            packet = sink.recv(65536)
            sizes.append(len(packet))
            while packet:  # each part has a type and a length; type 6 is a value
                values += packet[:2] == b"\0\6"
                packet = packet[int.from_bytes(packet[2:4], "big"):]
    report.figure(f"{label}: values of a host in a round", per_round)
    report.figure(f"{label}: UDP payload for each value", sum(sizes) / values, "bytes")
    report.figure(f"{label}: packets of a host in a round", len(sizes) / values * per_round)
    return per_round


def measure_buffer(report):
    with socket.socket(type=socket.SOCK_DGRAM) as sink, socket.socket(type=sink.type) as source:
        sink.bind((LOOPBACK, 0))
        sink.setblocking(False)
        for _ in range(100000):
            source.sendto(bytes(1400), sink.getsockname())
        packets = 0
        try:
            while sink.recv(2000):
                packets += 1
        except BlockingIOError:
            size = sink.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
    report.figure("socket buffer for each packet, on loopback", size / packets, "bytes")


def usage(process):
    """CPU seconds so far, and resident bytes."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return (time.clock_gettime((~process.pid << 3) | 2),
            1024 * int(re.search(r"VmRSS:\s+(\d+)", status)[1]))


def measure_fleet(report, folder, tree, per_round):
    """Returns the keys of one host's series in InfluxDB."""
    with Fleet(folder) as fleet:
        fleet.start_servers()
        servers = {"receiver": fleet.receiver.process, "InfluxDB": fleet.influxdb.process}
        empty = {name: usage(process) for name, process in servers.items()}
        for host in HOSTS:
            fleet.start_host(host, tree, interval=INTERVAL, capture=False)
            time.sleep(INTERVAL / len(HOSTS))  # real hosts do not start together
        time.sleep(2 * INTERVAL)

        began = time.time_ns()
        before = {name: usage(process) for name, process in servers.items()}
        time.sleep(ROUNDS * INTERVAL)
        series = len(HOSTS) * per_round
        for name, process in servers.items():
            cpu, memory = usage(process)
            report.figure(f"{name}: CPU for each value",
                          (cpu - before[name][0]) / (ROUNDS * series) * 1e6, "us")
            report.figure(f"{name}: memory for each series", (memory - empty[name][1]) / series,
                          "bytes")

        # A sender keeps the end of a round until the next fills the packet.
        time.sleep(INTERVAL + 3)
        stored = sum(row["count"] for row in fleet.influxdb.query(
            f"SELECT count(value) FROM rdma_value, rdma_tx WHERE time >= {began} "
            f"AND time < {began + ROUNDS * INTERVAL * 10**9}"))
        report.figure(f"values stored, of {ROUNDS * series:,} sent", stored,
                      at_least=0.99 * ROUNDS * series)
        return [row["key"] for row in fleet.influxdb.query(
            f"SHOW SERIES FROM /^rdma/ WHERE host = '{HOSTS[0]}'")]


def measure_disk(report, folder, keys):
    """Writes 1,000 made-up rounds, a block of each series. Traffic moves; the rest stands still."""
    chance = random.Random(1)
    counts = dict.fromkeys(keys, 0)
    busy = [key for key in keys if re.search("if_|_data|_packets|_requests|xmit_wait", key)]
    with InfluxDB(folder, 'cache-snapshot-write-cold-duration = "5s"\n'
                          'cache-snapshot-memory-size = "1g"') as influxdb:
        influxdb.query("CREATE DATABASE disk")
        start = (time.time_ns() // (7 * 86400 * 10**9) - 1) * 7 * 86400 * 10**9
        for number in range(1000):
            stamp = start + number * INTERVAL * 10**9 + chance.randrange(10**6)
            for key in busy:
                counts[key] += chance.randrange(10**11)
            lines = "".join(f"{key} value={count} {stamp}\n" for key, count in counts.items())
            influxdb.request("/write", lines.encode(), db="disk")
        poll(lambda: not any(path.stat().st_size for path in folder.glob("wal/**/*.wal")),
             "InfluxDB to compact its log")
        size = sum(path.stat().st_size for path in folder.glob("data/**/*.tsm"))
    report.figure("InfluxDB: disk for each point", size / (1000 * len(keys)), "bytes")


def main():
    report = Report()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tree, _ = lay_out_host(folder / "sys")
        count_values(report, folder, tree)
        measure_wire(report, folder, tree, "lean", LEAN)
        per_round = measure_wire(report, folder, tree, "default", "")
        measure_buffer(report)
        keys = measure_fleet(report, folder / "fleet", tree, per_round)
        measure_disk(report, folder / "disk", keys)
    report.finish()


if __name__ == "__main__":
    main()
