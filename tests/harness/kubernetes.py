"""The shipped DaemonSet and Containerfile, and what a kubelet makes of them."""
import json
import re
from pathlib import Path

import yaml

from harness import ROOT

MANIFEST = ROOT / "collectd.conf.d/examples/kubernetes/daemonset.yaml"
# Fields that change nothing inside the container.
FOR_THE_CLUSTER = {"automountServiceAccountToken", "nodeSelector", "tolerations", "name", "image",
                   "ports", "readinessProbe"}


def manifest():
    """Its objects, by kind."""
    return {item["kind"]: item for item in yaml.safe_load_all(MANIFEST.read_text())}


def instructions():
    """The Containerfile, as (word, rest) pairs."""
    text = re.sub(r"(?m)^#.*\n|\\\n", "", (ROOT / "Containerfile").read_text())
    return [tuple(line.split(None, 1)) for line in text.splitlines() if line]


def volume_source(volume, config, folder, host_paths):
    if "hostPath" in volume:
        return host_paths.get(volume["hostPath"]["path"], volume["hostPath"]["path"])
    (source := Path(folder) / volume["name"]).mkdir()
    if "emptyDir" not in volume:
        assert volume["configMap"] == {"name": config["metadata"]["name"]}
        for name, text in config["data"].items():
            (source / name).write_text(text)
    return source


def runtime_config(objects, root, folder, host_paths, cgroup):
    """The OCI configuration of the DaemonSet's container, with a container runtime's defaults.

    Volumes are made in `folder`; `host_paths` moves host paths. A field that is not translated
    here is an error, so that the manifest cannot outgrow the test.
    """
    pod = dict(objects["DaemonSet"]["spec"]["template"]["spec"])
    [container] = map(dict, pod.pop("containers"))
    security = dict(container.pop("securityContext"))
    capabilities = security.pop("capabilities")
    assert capabilities["drop"] == ["ALL"]
    granted = [f"CAP_{name}" for name in capabilities["add"]]
    sources = {volume["name"]: volume_source(volume, objects["ConfigMap"], folder, host_paths)
               for volume in pod.pop("volumes")}
    propagation = {None: "rprivate", "HostToContainer": "rslave"}

    mounts = [{"destination": path, "type": kind, "source": kind, "options": ["nosuid", access]}
              for path, kind, access in (("/proc", "proc", "rw"), ("/dev", "tmpfs", "rw"),
                                         ("/sys", "sysfs", "ro"))]
    mounts += [{"destination": mount["mountPath"], "type": "bind",
                "source": str(sources[mount["name"]]),
                "options": ["rbind", "ro" if mount.get("readOnly") else "rw",
                            propagation[mount.get("mountPropagation")]]}
               for mount in container.pop("volumeMounts")]
    namespaces = ["mount", "ipc", "cgroup"]
    namespaces += [] if pod.pop("hostNetwork", False) else ["network", "uts"]
    namespaces += [] if pod.pop("hostPID", False) else ["pid"]
    memory = int(container.pop("resources")["limits"]["memory"].removesuffix("Mi")) << 20

    config = {
        "ociVersion": "1.0.2",
        "root": {"path": str(root), "readonly": security.pop("readOnlyRootFilesystem")},
        "process": {
            "args": json.loads(dict(instructions())["ENTRYPOINT"]), "cwd": "/",
            "env": ["PATH=/usr/sbin:/usr/bin"],
            "user": {"uid": security.pop("runAsUser"), "gid": 0},
            "noNewPrivileges": not security.pop("allowPrivilegeEscalation"),
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), granted)},
        "mounts": mounts,
        "linux": {
            "namespaces": [{"type": kind} for kind in namespaces],
            "cgroupsPath": cgroup, "rootfsPropagation": "rslave",
            "resources": {"memory": {"limit": memory},
                          "devices": [{"allow": False, "access": "rwm"}]},
            "maskedPaths": ["/proc/acpi", "/proc/kcore", "/proc/keys", "/sys/firmware"],
            "readonlyPaths": ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys"]}}
    assert {*pod, *container, *security} <= FOR_THE_CLUSTER
    return config
