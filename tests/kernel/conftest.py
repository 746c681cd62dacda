import pytest

from harness import IN_GUEST, require


@pytest.fixture(autouse=True)
def in_guest():
    require(IN_GUEST, "kernel tests run in the guest: make check-kernel")
