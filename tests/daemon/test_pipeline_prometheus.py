"""Prometheus scraping write_prometheus, and the dashboard's queries."""
import json
import re
import resource
import socket

import pytest

from harness import require, rings
from harness.examples import example, start_with
from harness.feed import RX_BYTES_PER_SECOND, TRAFFIC, TX_BYTES_PER_SECOND, Feed, near
from harness.servers import LOOPBACK, Prometheus, listeners, poll

DASHBOARD = json.loads(example("grafana-dashboard.json"))
QUERIES = {panel["title"]: [target["expr"] for target in panel["targets"]]
           for panel in DASHBOARD["panels"] if panel["type"] != "row"}


@pytest.fixture
def prometheus(tmp_path):
    with Prometheus(tmp_path / "prometheus") as server:
        yield server


def test_scrapes_work_while_the_plugin_holds_2000_descriptors(collectd, tree, prometheus):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    require(hard_limit >= 4096, "the hard limit on descriptors is under 4096")
    ports = [tree.add(f"mlx5_{number}").port for number in range(20)]

    def rate(direction):
        return prometheus.values(f"irate(collectd_rdma_if_octets_{direction}_total"
                                 '{instance="host",rdma="mlx5_19-1"}[1m])')

    def held():
        return sum(target.startswith(str(tree)) for target in collectd.descriptors().values())

    # The soft limit is the one that systemd gives a service.
    start_with(collectd, tree, "prometheus.conf", {9103: prometheus.target_port},
               wrapper=["prlimit", f"--nofile=1024:{hard_limit}"])
    poll(lambda: held() >= 2000, "2,000 held descriptors")
    with Feed(ports[-1], TRAFFIC):
        poll(lambda: rate("tx") == [near(TX_BYTES_PER_SECOND)]
             and rate("rx") == [near(RX_BYTES_PER_SECOND)], "the rates")
    assert held() >= 2000
    assert listeners(collectd.process.pid) == {f"{LOOPBACK}:{prometheus.target_port}"}

    values = collectd.until(lambda values: values["plugin/gauge-ports_active"] == 20)
    count = sum(2 if isinstance(value, tuple) else 1 for value in values.values())
    poll(lambda: prometheus.values('count({__name__=~"collectd_rdma_.+"})') >= [count],
         "every series")


def expand(query):
    """Fills in the variables as Grafana does, with one host and all ports chosen."""
    for name, value in {"$host": "host", "$port": ".+", "$__rate_interval": "4s"}.items():
        query = query.replace(name, value)
    return query


def put_value(path, identifier, value):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(f"PUTVAL {identifier} interval=600 N:{value}\n".encode())
        assert connection.recv(200).startswith(b"0 ")


def test_every_panel_of_the_dashboard_has_data(collectd, tree, prometheus, tmp_path):
    device = tree.add("mlx5_0")
    device.add_pcie(width=8)
    tree.add("mlx5_1").port.write("state", "1: DOWN")
    ring = rings.Ring(tmp_path / "rings/agent")
    start_with(collectd, tree, "prometheus.conf", {9103: prometheus.target_port},
               options="<Burst>\nSampleInterval 0.05\n</Burst>\n" + rings.block(ring.path.parent),
               extra="LoadPlugin unixsock\n"
                     f'<Plugin unixsock>\nSocketFile "{tmp_path}/s"\n</Plugin>')
    # Only a real kernel can count queue pairs. tests/kernel checks that series.
    poll((tmp_path / "s").exists, "collectd's socket")
    collectd.next_round()
    put_value(tmp_path / "s", "host/rdma-mlx5_0/gauge-res_qp", 12)

    known = {"Active ports": [1], "Inactive ports": [1], "Stalled devices": [0],
             "Throughput": near([0, 0, 100e9, 400e9]), "Link utilisation": near([0, 0, 0.25, 1]),
             "Link rate": [400e9, 400e9], "PCIe width in use": [0.5],
             "Queue pairs and memory regions": [12]}
    assert known.keys() <= QUERIES.keys()
    waiting = dict(QUERIES)

    def all_have_data():
        ring.write(rings.transfer() + [("agent_err_backend", 1)])
        for title, queries in list(waiting.items()):
            results = [prometheus.values(expand(query)) for query in queries]
            values = sorted(sum(results, []))
            if all(results) and values == known.get(title, values):
                del waiting[title]
        return not waiting

    with Feed(device.port, TRAFFIC):
        try:
            poll(all_have_data, "data in every panel")
        except TimeoutError:
            pytest.fail(f"wrong or no data in {list(waiting)}")

    choices = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            choices[variable["name"]] = {row[label] for row, _ in prometheus.query(expand(series))}
    assert choices == {"host": {"host"}, "port": {"mlx5_0-1", "mlx5_1-1"}}
