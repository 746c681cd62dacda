"""The incidents that the real kernel can make, in doctor, the notifications and the series."""
import json
import os
import stat

from harness import rdmastat, wait_for
from harness.guest import sh

SEVERITIES = {"FAILURE": "critical", "WARNING": "warning"}
LEVELS = {1: "warning", 2: "critical"}


class Witnesses:
    def __init__(self, collectd, state, ports):
        self.collectd, self.state = collectd, state
        self.ports = ",".join(ports)
        collectd.start(f'Collect "health"\nPort "{self.ports}"', interval=0.5)
        collectd.until(lambda values: all(values[f"{port}/gauge-health"] == 0 for port in ports))
        collectd.whole_round()

    def examined(self):
        report = json.loads(rdmastat("doctor", "--json", "--state", self.state, "-d", self.ports,
                                     check=False).stdout)
        return {(found["severity"], found["instance"], found["topic"])
                for found in report["findings"] if found["severity"] != "note"}

    def notified(self):
        """Without stalls, which a busy machine can cause."""
        return {(SEVERITIES[n.severity], n.instance, n.topic)
                for n in self.collectd.notifications()
                if n.severity != "OKAY" and n.topic != "stall"}

    def agree_on(self, expected):
        seen = set()

        def has_all(values):
            seen.update((LEVELS[value], *key.split("/gauge-finding_"))
                        for key, value in values.items()
                        if "/gauge-finding_" in key and value and not key.endswith("_stall"))
            return seen >= expected

        # Not until(), which would skip the rounds since the incidents began.
        wait_for(lambda: has_all(self.collectd.take_round()), f"the series of {expected}")
        has_all(self.collectd.whole_round())
        assert (self.examined(), self.notified(), seen) == (expected, expected, expected)


def test_incidents_on_eight_rails(collectd, adapter, tmp_path):
    rails = [adapter.add_infiniband(f"simib{n}") for n in range(8)]
    rails[7].set(xmit_wait=2**32 - 1, symbol_error=900)
    witnesses = Witnesses(collectd, tmp_path / "state", [f"{rail.name}-1" for rail in rails])
    assert witnesses.examined() == set()

    rails[0].set(state=1, phys_state=2, link_downed=1)
    rails[1].set(link_downed=22)
    rails[2].set(width=1)
    rails[3].set(req_transport_retries_exceeded=3)
    rails[4].set(symbol_error=70000)
    rails[5].set(state=2)
    adapter.remove(rails[6])
    witnesses.agree_on({
        ("critical", "simib0-1", "link"), ("warning", "simib1-1", "flap"),
        ("warning", "simib2-1", "rate"), ("warning", "simib3-1", "errors"),
        ("warning", "simib4-1", "errors"), ("warning", "simib4-1", "saturation"),
        ("critical", "simib5-1", "link"), ("critical", "simib6", "vanished")})


def test_a_device_node_that_is_gone(collectd, tmp_path):
    witnesses = Witnesses(collectd, tmp_path / "state", ["rxe0-1"])
    node = "/dev/infiniband/uverbs0"
    before = os.stat(node)
    os.unlink(node)
    try:
        witnesses.agree_on({("warning", "rxe0", "device_node")})
    finally:
        os.mknod(node, before.st_mode, before.st_rdev)
        os.chmod(node, stat.S_IMODE(before.st_mode))
    collectd.until(lambda values: values["rxe0/gauge-finding_device_node"] == 0)


def test_a_bond_that_loses_a_member(collectd, tmp_path):
    sh("""ip link add pair type bond miimon 100
          for n in 0 1; do ip link add m$n type veth peer name m${n}p
                           ip link set m$n master pair; ip link set m${n}p up; done
          ip link set pair up; rdma link add bonded type rxe netdev pair""")
    try:
        wait_for(lambda: "ACTIVE" in sh("rdma link show bonded/1"), "the bond")
        witnesses = Witnesses(collectd, tmp_path / "state", ["bonded-1"])
        assert witnesses.examined() == set()
        sh("ip link set m1p down")
        witnesses.agree_on({("warning", "bonded-1", "bond")})
        assert "no carrier on m1," in collectd.log
    finally:
        sh("rdma link del bonded; ip link del pair; ip link del m0; ip link del m1")
