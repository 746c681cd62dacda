"""The RPM packages. They are built on Debian, and rpm installs them there beside its collectd."""
import pytest

from harness import ROOT, run

OCTETS = "rdma-mlx5_0-1/if_octets-total"
DROP_IN = "etc/collectd.d/rdma.conf"
EDIT = "LoadPlugin rdma # edited\n"


def base_of(rpms):
    return next(path for path in rpms.glob("collectd-rdma-[0-9]*.rpm") if ".src." not in path.name)


@pytest.fixture
def base(rpms):
    return base_of(rpms)


@pytest.fixture
def host(system, base):
    """A system with a port, whose collectd looks where an RPM distribution's would."""
    system.add_port()
    system.configure("/etc/collectd.d")
    system.apt("install", "rpm collectd-core libmnl0 libibverbs1 libibumad3 libltdl7 libjson-c5")
    plugin = system.sh(f"rpm -qlp {system.take(base)} | grep /collectd/rdma.so").stdout.strip()
    folder = plugin.removesuffix("/rdma.so")
    system.sh(f"mkdir -p {folder}; test -e {folder}/csv.so || cp /usr/lib/collectd/csv.so {folder};"
              f"sed -i '1i PluginDir \"{folder}\"' /tmp/collectd.conf")
    return system


def test_rpmlint_finds_no_error(rpms):
    result = run("rpmlint", "--rpmlintrc", ROOT / "rpm/collectd-rdma.rpmlintrc",
                 *rpms.glob("*.rpm"), check=False)
    assert result.returncode == 0 and " 0 errors" in result.stdout, result.stdout


def test_only_the_second_package_needs_libbpf_and_babeltrace(rpms, base):
    modules = next(rpms.glob("collectd-rdma-syscalls-[0-9]*.rpm"))
    for library in ("libbpf.so", "libbabeltrace2.so"):
        assert library not in run("rpm", "-qp", "--requires", base).stdout
        assert library in run("rpm", "-qp", "--requires", modules).stdout


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_upgrade_from_the_first_release_keeps_every_series(host, base, released_rpms, is_edited):
    host.sh(f"rpm --install --nodeps {host.take(base_of(released_rpms))}")
    if is_edited:
        host.write(DROP_IN, EDIT)
    before = host.series()
    host.sh(f"rpm --upgrade --nodeps {host.take(base)}")
    assert ((host.path / DROP_IN).read_text() == EDIT) == is_edited
    # After an edit the new drop-in is rdma.conf.rpmnew, which collectd loads too.
    assert host.series() >= before | {OCTETS, "rdma-mlx5_0-1/gauge-health"}


def test_install_reinstall_and_erase(host, base):
    system, package = host, host.take(base)
    system.sh(f"rpm --install --nodeps {package}")
    assert system.first_value(OCTETS) == [0, 4000]

    system.write(DROP_IN, EDIT)
    system.sh(f"rpm --reinstall --nodeps {package}")
    assert (system.path / DROP_IN).read_text() == EDIT

    system.write(f"{DROP_IN}.rpmnew", "LoadPlugin rdma\n")
    assert system.first_value(OCTETS) == [0, 4000]
    system.sh("rpm --erase collectd-rdma")
    assert system.collectd_starts()
    assert (system.path / "etc/collectd-rdma.conf.saved").read_text() == EDIT
