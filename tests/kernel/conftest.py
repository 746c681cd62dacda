import pytest

from harness import IN_GUEST, require
from harness.adapter import Adapter


@pytest.fixture(autouse=True)
def in_guest():
    require(IN_GUEST, "kernel tests run in the guest: make check-kernel")


@pytest.fixture
def adapter(in_guest):
    """Name it after `collectd`: it then ends a hang before the daemon is stopped."""
    with Adapter() as loaded:
        yield loaded
