"""Builds the packages from a clone of this repository, and gives clean systems to try them in."""
import os
import shutil

import pytest

from harness import ROOT, require, run
from harness.system import System


@pytest.fixture(scope="session")
def work(tmp_path_factory):
    require(os.geteuid() == 0, "debootstrap and chroot need root")
    for tool in ("debootstrap", "lintian", "rpmbuild", "rpmlint"):
        require(shutil.which(tool), f"{tool} is not installed: run make deps-packages")
    folder = tmp_path_factory.mktemp("packages")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def minimal(work):
    return System.bootstrap(work / "minimal")


@pytest.fixture
def system(minimal, work):
    """A minimal Debian system that the test may change."""
    copy = minimal.copy(work / "system")
    yield copy
    shutil.rmtree(copy.path)


@pytest.fixture(scope="session")
def debs(minimal, work):
    """The build folder, after `make deb` by a user on a system with only the Build-Depends."""
    builder = minimal.copy(work / "builder")
    run("git", "clone", "--no-hardlinks", ROOT, builder.path / "src")
    builder.apt("install", "git")
    builder.apt("build-dep", "/src")
    builder.sh("useradd -m user; chown -R user /src; runuser -u user -- make -C /src deb")
    return builder.path / "src/build"


@pytest.fixture(scope="session")
def rpms(work):
    """The build folder, after `make rpm` on this machine."""
    run("git", "clone", ROOT, work / "clone")
    run("env", "-u", "MAKEFLAGS", "make", "-C", work / "clone", "rpm")
    return work / "clone/build"
