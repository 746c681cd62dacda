"""What sends MADs, on a real kernel whose ports cannot: one message each, and the rest runs."""
from harness import run, wait_for


def test_roce_and_a_port_without_a_umad_node(collectd, adapter):
    run("modprobe", "ib_umad")
    adapter.add_infiniband("simib0").set(symbol_error=6)
    collectd.start('AlsoCollect "peer"\nCountersByMAD true\n'
                   '<Fabric "roce">\nPort "rxe0"\n</Fabric>\n'
                   '<Fabric "ib">\nPort "simib0"\n</Fabric>')
    wait_for(lambda: len(collectd.messages("umad") + collectd.messages("RoCE")) >= 5, "messages")
    for _ in range(3):
        collectd.until(lambda values: values["simib0-1/derive-symbol_error"] == 6
                       and values["rxe0-1/gauge-active"] == 1)
    assert len(collectd.messages("RoCE has no MADs")) == 2
    assert len([message for message in collectd.messages("simib0") if "umad" in message]) == 3
    assert "ibwarn" not in collectd.log
