"""What only a driver with firmware has, through the real kernel and the stand-in adapter."""


def test_counters_and_bytes_of_an_infiniband_port(collectd, adapter):
    device = adapter.add_infiniband()
    device.set(xmit_bytes=4 * 10**12, rcv_bytes=8000, xmit_packets=7, rcv_packets=9,
               symbol_error=3, xmit_wait=11, link_downed=2)
    values = collectd.start().whole_round().of("simib0-1")
    assert values.items() >= {
        "if_octets-total": (8000, 4 * 10**12), "if_packets-total": (9, 7),
        "derive-symbol_error": 3, "derive-port_xmit_wait": 11, "total_events-link_downs": 2,
        "gauge-active": 1}.items()
