"""A counter set whose dump never ends, on the real kernel."""
import signal

from harness.processes import fresh, holders, set_bytes, start_binding


def test_a_set_too_large_to_list_costs_only_the_totals_behind_it(collectd, adapter):
    adapter.add_roce("sim0")
    with holders("sim0") as hold:
        check_large_set(collectd, hold)


def check_large_set(collectd, hold):
    start_binding(collectd)
    ahead = hold("rank", "pair", "write 2", job="job_1")
    large = hold("rank", "init 1", job="job_2")
    behind = hold("rank", "pair", "write 3", job="job_3")
    fresh(collectd, "job-3/if_octets-total")
    expected = set_bytes(ahead), set_bytes(behind)
    collectd.process.send_signal(signal.SIGSTOP)  # its scans would slow the guest down
    large.ask("init 2800")
    collectd.process.send_signal(signal.SIGCONT)
    values = collectd.until(lambda v: v["job-2/gauge-res_qp"] == 2801)
    assert values["job-1/if_octets-total"] == expected[0]
    assert "job-2/if_octets-total" not in values and "job-3/if_octets-total" not in values
    large.end()
    assert collectd.until(lambda v: "job-2/gauge-res_qp" not in v and v["job-3/gauge-res_qp"]
                          and "sim0-1/gauge-counter_sets" in v
                          )["job-3/if_octets-total"] == expected[1]
    assert len(collectd.messages("sim0: a counter set has too many QPs")) == 1
