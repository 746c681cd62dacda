import pytest

from harness import IN_GUEST, require
from harness.adapter import Adapter


@pytest.fixture
def adapter():
    require(IN_GUEST, "these tests run in the guest: make check-jobs")
    with Adapter() as loaded:
        yield loaded
