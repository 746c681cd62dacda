"""Scans that take longer than their share of a round."""
import pytest

from harness.processes import holders, start_binding

KEY = "job-1/gauge-res_qp"


def test_each_value_carries_the_time_until_the_next(collectd, adapter):
    adapter.add_roce("sim0")
    start_binding(collectd)
    with holders("sim0") as hold:
        hold("rank", "init 1", job="job_1")
        adapter.firmware(delay_us=200000)
        rounds = [collectd.until(lambda v: v.intervals[KEY] >= 5)]
        while len(rounds) < 3:
            if KEY in (values := collectd.take_round()):
                rounds.append(values)
    for value, following in zip(rounds, rounds[1:]):
        assert following.times[KEY] - value.times[KEY] == pytest.approx(value.intervals[KEY],
                                                                        rel=0.1)
        assert value.intervals["job-1/if_octets-total"] == value.intervals[KEY]
    assert len(collectd.messages("so it is done only every")) == 1
