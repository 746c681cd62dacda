"""The device groups on a real RDMA stack."""
import re

import pytest

from harness import PATIENCE, guest, run, wait_for
from harness.guest import rdma, sh


def kernel_counters():
    [link] = rdma("statistic", "show", "link", "rxe0/1")
    return {name: value for name, value in link.items() if name not in ("ifname", "port")}


def hw_counters(values):
    return {name.removeprefix("derive-hw_"): value for name, value in values.of("rxe0-1").items()
            if name.startswith("derive-hw_")}


def open_files(collectd):
    return " ".join(collectd.descriptors().values())


@pytest.fixture(scope="module")
def traffic():
    with guest.write_bw("-n", 50, "-s", 8192) as client:
        assert client.wait(PATIENCE) == 0
    guest.rping()


@pytest.mark.parametrize("netlink", [True, False])
def test_hw_counters_and_link_equal_the_kernels(collectd, traffic, netlink):
    collectd.start(f"Netlink {netlink}")
    values = collectd.until(lambda values: hw_counters(values) == kernel_counters()
                            and values["rxe0-1/gauge-mtu_bytes"])
    expected = kernel_counters()
    assert expected["sent_pkts"] >= 50 * 8
    assert values["rxe0-1/if_packets-total"] == (expected["rcvd_pkts"], expected["sent_pkts"])
    assert values.of("rxe0-1").items() >= {
        "gauge-active": 1, "gauge-phys_state": 5, "gauge-mtu_bytes": 1024}.items()
    assert values.get("rxe0-1/if_octets-total") == (
        (expected["rcvd_bytes"], expected["sent_bytes"]) if "sent_bytes" in expected else None)
    assert ("hw_counters" in open_files(collectd)) != netlink
    assert not collectd.messages("cannot")


def test_a_kernel_without_netlink_statistics_gives_the_same_from_sysfs(collectd, traffic):
    collectd.start(wrapper=["strace", "-f", "--seccomp-bpf", "-o", "/dev/null", "-e", "recvfrom",
                            "-e", "inject=recvfrom:error=EINVAL:when=3+"])
    collectd.until(lambda values: hw_counters(values) == kernel_counters())
    for _ in range(4):
        assert hw_counters(collectd.whole_round()) == kernel_counters()


def test_one_rping_session_adds_one_of_each_message(collectd):
    before = collectd.start('Collect "cm"').whole_round().of("rxe0-1")
    guest.rping()
    collectd.until(lambda values: values["rxe0-1/derive-cm_rx_msgs_drep"]
                   > before["derive-cm_rx_msgs_drep"])
    after = collectd.whole_round().of("rxe0-1")
    for way in ("tx", "rx"):
        for message in ("req", "rep", "rtu", "dreq", "drep"):
            name = f"derive-cm_{way}_msgs_{message}"
            assert after[name] - before[name] == 1, name


def test_a_device_is_followed_through_its_life(collectd):
    collectd.start().whole_round()
    with guest.soft_roce("rxe1", "life0"):
        collectd.until(lambda values: values["rxe1-1/gauge-mtu_bytes"] == 1024
                       and "rxe1-1/derive-cm_tx_msgs_req" in values)
        sh("ip link set life0 mtu 9000")
        collectd.until(lambda values: values["rxe1-1/gauge-mtu_bytes"] == 4096)
        downs = collectd.whole_round()["rxe1-1/total_events-link_downs"]
        sh("ip link set life0p down")
        collectd.until(lambda values: values["rxe1-1/gauge-active"] == 0
                       and values["rxe1-1/total_events-link_downs"] > downs)

        sh("rdma dev set rxe1 name rail1")
        # udev does this at each load of a driver, and libibverbs keeps the old name.
        values = collectd.until(lambda values: values["rail1-1/if_packets-total"]
                                and values["rail1-1/gauge-mtu_bytes"] == 4096
                                and values["rail1/gauge-res_qp_max"])
        assert not values.of("rxe1-1")

        # A held verbs context would block this for as long as collectd runs.
        assert "uverbs" not in open_files(collectd)
        run("rdma", "link", "delete", "rail1", timeout=PATIENCE)
        collectd.until(lambda values: values["plugin/gauge-devices"] == 1
                       and not re.search("rxe1|rail1", open_files(collectd)))


def test_in_a_container_netlink_supplies_what_it_can(collectd, traffic):
    collectd.start(wrapper=["unshare", "-nm", "sh", "-c", 'mount -t sysfs s /sys && exec "$@"',
                            "sh"])
    values = collectd.until(lambda values: hw_counters(values) == kernel_counters())
    assert "rxe0-1/derive-cm_tx_msgs_req" not in values
    assert len(collectd.messages("namespace")) == 1


def test_a_copy_of_a_tree_is_not_mixed_with_the_kernels_device(collectd, tree, traffic):
    device = tree.add("rxe0", "rxe")
    device.write("node_guid", sh("cat /sys/class/infiniband/rxe0/node_guid").strip())
    values = collectd.start(sysfs=tree).whole_round()
    assert values["rxe0-1/if_packets-total"] == (0, 0)
    assert not values.of("rxe0")


def test_resource_counts_and_limits_equal_the_kernels(collectd):
    def counts(values):
        return {kind: values[f"rxe0/gauge-res_{kind}"]
                for kind in ("qp", "cq", "mr", "pd", "cm_id", "ctx", "srq")}

    collectd.start('Collect "resources"')
    with guest.background("rping", "-s", "-a", guest.ADDRESS):
        guest.wait_for_listener()
        with guest.background("rping", "-c", "-a", guest.ADDRESS):
            values = collectd.until(lambda values: counts(values)["qp"] == 3
                                    and values["rxe0/gauge-res_qp_max"]
                                    and counts(values).items() <= rdma("resource")[0].items())
    limits = dict(re.findall(r"max_(\w+):\s+(\d+)\n", sh("ibv_devinfo -v -d rxe0")))
    for kind in ("qp", "cq", "mr", "pd", "srq"):
        assert values[f"rxe0/gauge-res_{kind}_max"] == int(limits[kind])


def peer_index(netdev):
    return int(re.search(r"peer_ifindex: (\d+)", sh(f"ethtool -S {netdev}"))[1])


@pytest.fixture
def netdevs():
    """The veth e0; the bond team, of e1 and a VLAN on e2; and e3.7, a VLAN on e3."""
    sh("""for n in 0 1 2 3; do ip link add e$n type veth peer name e${n}p; done
          for n in 2 3; do ip link add link e$n name e$n.7 type vlan id 7; ip link set e$n up; done
          ip link add team type bond; ip link set e2.7 down
          for n in e1 e2.7; do ip link set $n master team; done""")
    yield
    sh("for n in team e0 e1 e2 e3; do ip link del $n; done")
    wait_for(lambda: len(rdma("dev")) == 1, "the devices to go")


def test_ethtool_on_a_veth_and_a_bond(collectd, netdevs):
    sh("rdma link add plain type rxe netdev e0; rdma link add bonded type rxe netdev team")
    expected = {"plain": peer_index("e0"), "bonded": peer_index("e1") + peer_index("e2")}
    values = collectd.start('EthernetCounter "peer_ifindex"').until(lambda values: expected == {
        name: values[f"{name}-1/derive-eth_peer_ifindex"] for name in expected})
    assert not [key for key in values if "queue" in key]
    assert not collectd.messages("ethtool")


def test_ethtool_on_a_vlan(collectd, netdevs, tree):
    """Soft-RoCE refuses a VLAN, so a laid-out port names the real one."""
    tree.add("roce0", "rxe").port.write("gid_attrs/ndevs/0", "e3.7")
    (tree.path / "class/net").symlink_to("/sys/class/net")
    values = collectd.start('EthernetCounter "peer_ifindex"', sysfs=tree).whole_round()
    assert values["roce0-1/derive-eth_peer_ifindex"] == peer_index("e3")
