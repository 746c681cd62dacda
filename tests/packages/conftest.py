"""Builds the packages from a clone of this repository, and gives clean systems to try them in."""
import os
import shutil

import pytest

from harness import ROOT, require, run
from harness.system import System

RELEASED = "795af43"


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


def clone(folder, commit):
    known = run("git", "-C", ROOT, "cat-file", "-e", commit, check=False).returncode == 0
    require(known, f"this clone lacks the commit {commit}")
    run("git", "clone", "--no-hardlinks", ROOT, folder)
    run("git", "-C", folder, "checkout", "--detach", commit)
    return folder


def build_debs(minimal, folder, commit):
    """The build folder, after `make deb` by a user on a system with only the Build-Depends."""
    builder = minimal.copy(folder.with_name("builder"))
    clone(builder.path / "src", commit)
    builder.apt("install", "git")
    builder.apt("build-dep", "/src")
    builder.sh("useradd -m user; chown -R user /src; runuser -u user -- make -C /src deb")
    (builder.path / "src/build").rename(folder)
    shutil.rmtree(builder.path)
    return folder


def build_rpms(folder, commit):
    """The build folder, after `make rpm` on this machine."""
    run("env", "-u", "MAKEFLAGS", "make", "-C", clone(folder, commit), "rpm")
    return folder / "build"


@pytest.fixture(scope="session")
def debs(minimal, work):
    return build_debs(minimal, work / "debs", "HEAD")


@pytest.fixture(scope="session")
def released_debs(minimal, work):
    return build_debs(minimal, work / "released-debs", RELEASED)


@pytest.fixture(scope="session")
def rpms(work):
    return build_rpms(work / "rpms", "HEAD")


@pytest.fixture(scope="session")
def released_rpms(work):
    return build_rpms(work / "released-rpms", RELEASED)
