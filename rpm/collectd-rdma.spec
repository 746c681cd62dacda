%global collectd_version 5.12.0

# collectd's source need not be configured, once these two answers of its script are given.
%global collectd_cflags -isystem collectd/src -isystem collectd/src/daemon \\\
    -DFP_LAYOUT_NEED_NOTHING=1
%global make_options prefix=%{_prefix} plugindir=%{_libdir}/collectd \\\
    confdir=%{_sysconfdir}/collectd.d docdir=%{_docdir}/%{name} \\\
    COLLECTD_CFLAGS='%{collectd_cflags}'

# Plugins are not libraries for others to link to.
%global __provides_exclude_from ^%{_libdir}/collectd/.*$

Name:           collectd-rdma
Version:        0.2.0
Release:        1%{?dist}
Summary:        Collectd plugin that monitors RDMA fabrics

# uthash, which is compiled in, is BSD-1-Clause.
License:        MIT AND BSD-1-Clause
# Made by "make dist".
Source0:        %{name}-%{version}.tar.gz
# collectd's release, for its plugin headers (MIT), which no package has. None of it is built.
Source1:        collectd-%{collectd_version}.tar.bz2

BuildRequires:  gcc
BuildRequires:  libtool-ltdl-devel
BuildRequires:  lowdown
BuildRequires:  make
BuildRequires:  pkgconfig(babeltrace2)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  python3
BuildRequires:  uthash-devel
%ifarch x86_64 aarch64
BuildRequires:  clang
BuildRequires:  pkgconfig(libbpf) >= 1.0
%endif

Requires:       (collectd%{?_isa} >= %{collectd_version} with collectd%{?_isa} < 6)
Requires(postun): coreutils

%description
The rdma plugin reports the link state, traffic, errors, congestion and
connections of InfiniBand, RoCE, iWARP and EFA ports, and the transfers of
NIXL agents. It is loaded when collectd next starts.

The rdmastat command shows the same values in a terminal.

%package syscalls
Summary:        System call modules for collectd-rdma
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description syscalls
These modules count and time the calls that processes make on files and RDMA
devices: live with BPF, for the Syscalls block of the rdma plugin, and from
LTTng kernel traces, for "rdmastat fd".

%prep
%autosetup
mkdir collectd
tar -xf %{SOURCE1} -C collectd --strip-components=1

%build
%set_build_flags
%make_build %{make_options} all man

%install
%make_install %{make_options}
# Documentation must not be executable.
chmod -x %{buildroot}%{_docdir}/%{name}/examples/graph-port
# For RecordDirectory.
mkdir -p %{buildroot}%{_localstatedir}/lib/collectd/rdma

%check
# The full suite needs FUSE, namespaces and a virtual machine.
test "$(build/rdmastat --version)" = "rdmastat %{version}"

%postun
# collectd loads every file in this folder, and does not start if one names a missing plugin.
if [ "$1" -eq 0 ]; then
    cd %{_sysconfdir}/collectd.d 2>/dev/null || exit 0
    [ ! -e rdma.conf.rpmnew ] || unlink rdma.conf.rpmnew || :
    [ ! -e rdma.conf.rpmsave ] || mv rdma.conf.rpmsave ../collectd-rdma.conf.saved || :
fi

%files
%license LICENSE
%doc %{_docdir}/%{name}
%config(noreplace) %{_sysconfdir}/collectd.d/rdma.conf
%{_bindir}/rdmastat
%{_libdir}/collectd/rdma.so
%{_datadir}/%{name}/
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/rdmastat
%dir %{_localstatedir}/lib/collectd/rdma
%{_mandir}/man1/rdmastat.1*
%{_mandir}/man5/collectd-rdma.5*

%files syscalls
%{_libdir}/collectd/rdma/

%changelog
* Fri Dec 25 2026 The collectd-rdma authors <maintainers@collectd-rdma.example> - 0.2.0-1
- Add health, identity, peer and optics series, expectations and switch ports
- Add the commands ps, verbs and fabric

* Fri Dec 25 2026 The collectd-rdma authors <maintainers@collectd-rdma.example> - 0.1.0-1
- Initial package
