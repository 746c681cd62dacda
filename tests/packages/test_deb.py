"""The Debian packages, through their life on a clean system."""
import re
import shutil

import pytest

from harness import ROOT, run, wait_for

DROP_INS = "/etc/collectd/collectd.conf.d"
DROP_IN = "etc/collectd/collectd.conf.d/rdma.conf"
OCTETS = "rdma-mlx5_0-1/if_octets-total"
STOCK_STATE = "infiniband-mlx5_0:1/ib_state"
EDIT = "LoadPlugin rdma\n<Plugin rdma>\nInfinibandCompat true\n</Plugin>\n"


@pytest.fixture
def base(debs):
    return next(debs.glob("collectd-rdma_*.deb"))


def version_of(debs):
    return next(debs.glob("collectd-rdma_*.deb")).name.split("_")[1]


def next_release(deb, folder):
    """The same package with a later version, and a change to its drop-in."""
    run("dpkg-deb", "--raw-extract", deb, folder / "next")
    run("sed", "-i", "/^Version:/s/$/+1/", folder / "next/DEBIAN/control")
    run("sed", "-i", "$a# next release", folder / "next" / DROP_IN)
    run("dpkg-deb", "--build", folder / "next", folder / "next.deb")
    return folder / "next.deb"


def test_lintian_finds_nothing(debs):
    changes, = debs.glob("deb/*.changes")
    # No one Standards-Version is the current one of both Debian 12 and 13.
    result = run("lintian", "--display-info", "--fail-on", "error,warning,info", changes,
                 "--suppress-tags", "out-of-date-standards-version", check=False)
    assert (result.returncode, result.stdout) == (0, "")


def test_every_binary_is_hardened(debs, tmp_path):
    for deb in debs.glob("collectd-rdma*.deb"):
        run("dpkg-deb", "--extract", deb, tmp_path)
    for name in ("bin/rdmastat", "lib/collectd/rdma.so", "lib/collectd/rdma/bpf.so",
                 "lib/collectd/rdma/trace.so"):
        elf = run("readelf", "-W", "-hld", "--dyn-syms", tmp_path / "usr" / name).stdout
        for sign in ("DYN (", "GNU_RELRO", "BIND_NOW", "__stack_chk_fail", "printf_chk"):
            assert sign in elf, name


def test_install_upgrade_remove_and_purge(system, base, tmp_path):
    system.add_port()
    system.configure(DROP_INS)
    system.apt("install", system.take(base))
    assert system.first_value(OCTETS) == [0, 4000]
    assert "mlx5_0" in system.sh("rdmastat show").stdout
    assert f"/{DROP_IN} " in system.sh("dpkg-query -Wf '${Conffiles}' collectd-rdma").stdout
    assert (system.path / "var/lib/collectd/rdma").is_dir()
    installed = system.sh("dpkg-query -W").stdout
    assert "libbpf" not in installed and "babeltrace" not in installed
    for name in ("man/man1/rdmastat.1.gz", "man/man5/collectd-rdma.5.gz",
                 "bash-completion/completions/rdmastat"):
        assert (system.path / "usr/share" / name).exists()

    upgrade = system.take(next_release(base, tmp_path))
    system.apt("install", upgrade)
    assert "# next release" in (system.path / DROP_IN).read_text()
    assert system.first_value(OCTETS) == [0, 4000]

    system.write(DROP_IN, EDIT)
    system.apt("remove", "collectd-rdma")
    assert system.collectd_starts()
    system.write("tmp/leftover.conf", EDIT)
    assert not system.collectd_starts("/tmp/leftover.conf")

    system.apt("install", upgrade)
    assert (system.path / DROP_IN).read_text() == EDIT
    assert system.first_value(STOCK_STATE) == [4]

    system.apt("purge", "collectd-rdma")
    assert system.collectd_starts()
    assert system.sh("find /etc /usr/bin /usr/lib/collectd /usr/share "
                     "-name 'rdma*' -o -name 'collectd-rdma*'").stdout == ""


def test_an_upgrade_keeps_an_edited_drop_in(system, base, tmp_path):
    system.apt("install", system.take(base))
    system.write(DROP_IN, EDIT)
    system.apt("install", "-o Dpkg::Options::=--force-confold",
               system.take(next_release(base, tmp_path)))
    assert (system.path / DROP_IN).read_text() == EDIT


def test_debians_own_configuration_needs_no_edit(system, base):
    system.add_port()
    data = system.path / "var/lib/collectd/rrd"

    def run_until_written(series):
        shutil.rmtree(data, ignore_errors=True)
        with system.collectd("/etc/collectd/collectd.conf"):
            wait_for(lambda: list(data.glob(f"*/{series}.rrd")), series)

    system.apt("install", "collectd", system.take(base))
    run_until_written(OCTETS)
    system.apt("remove", "collectd-rdma")
    run_until_written("load/load")


def test_the_second_package_brings_the_modules_and_their_libraries(system, debs, base):
    run("tar", "-xf", ROOT / "tests/data/traces/files.tar.xz", "-C", system.path / "tmp")
    system.apt("install", system.take(base))
    result = system.sh("rdmastat fd /tmp/files", check=False)
    assert result.returncode != 0 and "collectd-rdma-syscalls" in result.stderr

    system.apt("install", system.take(next(debs.glob("collectd-rdma-syscalls_*.deb"))))
    assert "/run/fdwork/data.bin" in system.sh("rdmastat fd /tmp/files").stdout
    libraries = system.sh("ldd -r /usr/lib/collectd/rdma/bpf.so 2>&1").stdout
    assert "libbpf" in libraries and "not found" not in libraries and "undefined" not in libraries


def test_the_docs_and_examples_are_all_there(base):
    listed = run("dpkg-deb", "--contents", base).stdout
    examples = ROOT / "collectd.conf.d"
    names = [*(f"docs/{path.name}" for path in (ROOT / "docs").iterdir()),
             *(path.relative_to(examples) for path in examples.glob("examples/**/*"))]
    assert [name for name in names
            if not re.search(rf"/usr/share/doc/collectd-rdma/{name}/?$", listed, re.M)] == []


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_upgrade_from_the_first_release_keeps_every_series(system, debs, released_debs,
                                                              is_edited):
    system.add_port()
    system.configure(DROP_INS, "*.conf")  # as Debian does, which leaves out rdma.conf.dpkg-dist
    system.apt("install", *system.take_debs(released_debs))
    if is_edited:
        system.write(DROP_IN, EDIT)
    before = system.series()
    assert OCTETS in before and (STOCK_STATE in before) == is_edited

    # Without an edit, dpkg must have nothing to ask.
    system.apt("install", "-o Dpkg::Options::=--force-confold" if is_edited else "",
               *system.take_debs(debs))
    assert system.sh("rdmastat --version").stdout == f"rdmastat {version_of(debs)}\n"
    assert version_of(debs) != version_of(released_debs)
    after = system.series()
    assert before <= after
    assert ("rdma-mlx5_0-1/gauge-health" in after) != is_edited
    assert system.first_value(OCTETS) == [0, 4000]
