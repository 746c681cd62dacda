import pytest

from harness.daemon import Collectd


@pytest.fixture
def collectd(tmp_path):
    """A collectd that the test starts. It is stopped afterwards, and must not have crashed."""
    with Collectd(tmp_path / "collectd") as daemon:
        yield daemon
        print(daemon.log)
