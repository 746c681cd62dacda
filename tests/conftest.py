import os

import pytest

from harness import require
from harness.daemon import Collectd
from harness.faults import FaultyTree
from harness.subnet import subnet  # noqa: F401
from harness.tree import Tree


@pytest.fixture
def collectd(tmp_path):
    """A collectd that the test starts. It is stopped afterwards, and must not have crashed."""
    with Collectd(tmp_path / "collectd") as daemon:
        yield daemon
        print(daemon.log)


@pytest.fixture
def tree(tmp_path):
    """An empty sysfs tree."""
    return Tree(tmp_path / "sys")


@pytest.fixture
def faulty(tree, tmp_path, collectd):
    """The same tree through FUSE. It is healed before collectd is stopped."""
    require(os.access("/dev/fuse", os.R_OK | os.W_OK), "FUSE is not available")
    with FaultyTree(tree, tmp_path / "fuse") as view:
        yield view
