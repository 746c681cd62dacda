"""Many hosts that send to one receiver, which forwards to InfluxDB."""
import contextlib

from harness.daemon import Collectd
from harness.examples import include, start_with
from harness.servers import InfluxDB, free_port, listeners, poll
from harness.tree import Tree

HOSTS = [f"node{number:02}" for number in range(20)]
PORTS = 8


def lay_out_host(folder):
    """Returns the tree and its ports."""
    tree = Tree(folder)
    devices = [tree.add(f"mlx5_{number}") for number in range(PORTS)]
    for device in devices:
        device.add_pcie()
    return tree, [device.port for device in devices]


class Fleet(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.port = free_port()

    def start_servers(self):
        self.influxdb = self.enter_context(InfluxDB(self.folder / "influxdb"))
        self.receiver = self.enter_context(Collectd(self.folder / "receiver"))
        self.receiver.launch(
            include(self.receiver.folder, "fleet-receiver.conf",
                    {25827: self.port, 25826: self.influxdb.collectd_port}),
            hostname="receiver", interval=1, capture=False)
        poll(lambda: f"127.0.0.1:{self.port}" in listeners(self.receiver.process.pid),
             "the receiver to listen")

    def start_host(self, name, tree, **settings):
        return start_with(self.enter_context(Collectd(self.folder / name)), tree,
                          "fleet-sender.conf", {25827: self.port}, hostname=name, **settings)

    def stored(self):
        """Each series that InfluxDB has of the plugin, as (host, its name in a round)."""
        found = set()
        for row in self.influxdb.query("SHOW SERIES FROM /^rdma/"):
            tags = dict(tag.split("=") for tag in row["key"].split(",")[1:])
            found.add((tags["host"], "{instance}/{type}-{type_instance}".format(**tags)))
        return found
