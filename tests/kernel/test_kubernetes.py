"""The DaemonSet's mounts, namespaces and capabilities, under a real container runtime."""
import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PRODUCT, PROGRAMS, require, run, wait_for
from harness.guest import sh
from harness.kubernetes import manifest, runtime_config
from harness.rings import Ring, transfer
from harness.servers import DIRECT, poll

PODS = ("0f3b2a1c-5d6e-4f70-8a9b-c0d1e2f3a4b5", "7c9e6679-7425-40de-944b-e07fc1f90ae7")
CGROUPS = Path("/sys/fs/cgroup")


def pod_cgroup(uid):
    return f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice/cri-containerd-1.scope"


@pytest.fixture
def stack():
    with contextlib.ExitStack() as exits:
        yield exits


def mount(stack, kind, path, options="rw"):
    path.mkdir(parents=True, exist_ok=True)
    run("mount", "-t", kind, "-o", options, kind, path)
    stack.callback(run, "umount", "--lazy", path, check=False)
    return path


def mount_image(stack, folder):
    """This machine's files with the build installed, unless RDMA_IMAGE is a built image."""
    for name in ("upper/usr/lib/collectd", "work"):
        (folder / name).mkdir(parents=True)
    if "RDMA_IMAGE" not in os.environ:
        shutil.copy(PRODUCT / "rdma.so", folder / "upper/usr/lib/collectd")
    return mount(stack, "overlay", folder / "root",
                 f"lowerdir={os.environ.get('RDMA_IMAGE', '/')},upperdir={folder}/upper,"
                 f"workdir={folder}/work")


def start_container(stack, folder, allows_devices=False):
    require(shutil.which("crun"), "crun is not installed")
    mount(stack, "cgroup2", CGROUPS)
    stack.callback(sh, f"find {CGROUPS}/kubepods.slice -depth -type d -delete || true")
    pods = mount(stack, "tmpfs", folder / "kubelet")
    run("mount", "--make-shared", pods)
    objects = manifest()
    files = objects["ConfigMap"]["data"]
    files["collectd.conf"] = files["collectd.conf"].replace("Interval 10", "Interval 0.5").replace(
        'Port "9103"', 'Port "9103"\nHost "127.0.0.1"')
    config = runtime_config(objects, mount_image(stack, folder), folder,
                            {"/var/lib/kubelet/pods": pods}, "/" + pod_cgroup("1" * 32))
    config["linux"]["resources"]["devices"][0]["allow"] = allows_devices
    (folder / "config.json").write_text(json.dumps(config))
    process = stack.enter_context(subprocess.Popen(
        ["crun", "run", "--bundle", folder, "collectd"], stdin=subprocess.DEVNULL,
        stdout=stack.enter_context(open(folder / "log", "w")), stderr=subprocess.STDOUT))
    stack.callback(run, "crun", "delete", "--force", "collectd", check=False)
    stack.callback(lambda: print((folder / "log").read_text()))
    return process, pods


def scraped(instance, name):
    """The value that Prometheus would get, or None."""
    try:
        text = DIRECT.open("http://127.0.0.1:9103/metrics", timeout=30).read().decode()
    except OSError:
        return None
    found = re.search(rf'rdma="{instance}",type="{name}",[^}}]*}} (\S+)', text)
    return found and float(found[1])


def test_the_daemonset_sees_ports_pods_and_their_rings(stack, tmp_path):
    container, pods = start_container(stack, tmp_path)
    poll(lambda: scraped("rxe0-1", "state") == 4 or container.poll() is not None, "the port")
    assert container.poll() is None

    # Both pods start after the container, and belong to another user.
    holder = stack.enter_context(subprocess.Popen(
        [PROGRAMS / "hold_objects", "vllm"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
    os.write(holder.stdin.fileno(), b"qp 2\n")
    (CGROUPS / pod_cgroup(PODS[0])).mkdir(parents=True)
    (CGROUPS / pod_cgroup(PODS[0]) / "cgroup.procs").write_text(str(holder.pid))
    volumes = [pods / uid / "volumes/kubernetes.io~empty-dir/nixl-telemetry" for uid in PODS]
    for volume, size in zip(volumes, (100, 2000)):
        ring = Ring(mount(stack, "tmpfs", volume) / "prefill")
        os.chown(ring.path, 1000, 1000)
        ring.write(transfer(size))
        ring.close()
    names = [uid.replace("-", "_") for uid in PODS]
    poll(lambda: [scraped(f"nixl_agent-pods-{name}", "agent_tx_bytes") for name in names] ==
         [100, 2000], "each pod's bytes")
    poll(lambda: scraped(f"job-{names[0]}", "res_qp") == 2, "the pod's objects")
    poll(lambda: scraped("plugin", "health") == 0, "a healthy node")

    (volumes[0] / "prefill").unlink()
    wait_for(lambda: run("umount", volumes[0], check=False).returncode == 0, "the unmount")
    run("crun", "kill", "collectd", "TERM")
    assert container.wait(60) == 0
    complaints = re.findall(r"\[(?:warning|error)\] rdma plugin.*", (tmp_path / "log").read_text())
    # An emulated guest can take longer than a round to load the verbs providers.
    assert not [line for line in complaints if not re.search("libibverbs|has stalled", line)]


def test_the_mtu_comes_once_the_container_may_open_devices(stack, tmp_path):
    start_container(stack, tmp_path, allows_devices=True)
    poll(lambda: scraped("rxe0-1", "mtu_bytes") == 1024, "the MTU")
