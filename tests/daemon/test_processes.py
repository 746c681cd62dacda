"""<Processes> without a real device. The counting is tested in the guest."""
import pytest


@pytest.mark.parametrize("block, cause", [
    ('<Processes>\nGroupBy "pid"\n</Processes>', 'GroupBy has no choice "pid"'),
    ("<Processes>\nLimit 0\n</Processes>", "Limit needs a whole number from 1 to 1000"),
    ("<Processes>\nLimt 5\n</Processes>", 'Unknown option "Limt"'),
    ('Processes "python"', "Processes needs true or false")])
def test_a_mistake_is_fatal_and_named(collectd, tree, block, cause):
    assert collectd.start(block, sysfs=tree).wait() == 1
    assert cause in collectd.log


@pytest.mark.parametrize("block, messages", [
    ("Processes true", 1), ("<Processes>\nLimit 5\n</Processes>", 1), ("Processes false", 0)])
def test_devices_that_netlink_does_not_know_are_explained_once(collectd, tree, block, messages):
    tree.add("mlx5_0")
    tree.add("mlx5_1")
    collectd.start(block, sysfs=tree, interval=0.1)
    if messages:
        collectd.wait_for_message("RDMA netlink does not know the device")
    for _ in range(4):
        values = collectd.whole_round()
    assert len(collectd.messages("processes")) == messages
    assert not [key for key in values if key.startswith("process")]


def test_a_host_without_rdma_is_quiet(collectd, tree):
    collectd.start("Processes true", sysfs=tree, interval=0.1)
    for _ in range(3):
        assert collectd.whole_round()["plugin/gauge-devices"] == 0
    assert collectd.messages() == []
