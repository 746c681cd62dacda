"""Lays out sysfs trees as the kernel's drivers do."""
import os
import shutil
from pathlib import Path

from harness.drivers import DRIVERS, PMA, PMA_BASIC, hw_names  # noqa: F401

CM_GROUPS = "cm_tx_msgs cm_tx_retries cm_rx_msgs cm_rx_duplicates".split()
CM_MESSAGES = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr".split()


class Folder:
    def __init__(self, path):
        self.path = Path(path)

    def write(self, name, value):
        """Changes a file in place and never leaves it empty, as a reader may hold it open."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = f"{value}\n".encode()
        fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
        os.pwrite(fd, text.ljust(os.fstat(fd).st_size, b"\n"), 0)
        os.close(fd)

    def read(self, name):
        return (self.path / name).read_text().strip()

    def remove(self, name):
        path = self.path / name
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


class Port(Folder):
    def __init__(self, device, number, driver, layer=None):
        super().__init__(device.path / "ports" / str(number))
        usual_layer, pma, _ = DRIVERS[driver]
        for name, value in {
                "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
                "link_layer": layer or usual_layer, "lid": "0x1a", "sm_lid": "0x1",
                "lid_mask_count": 0, "sm_sl": 0, "cap_mask": "0xa751e848",
                "hw_counters/lifespan": 10}.items():
            self.write(name, value)
        for name in pma:
            self.write(f"counters/{name}", 0)
        for name in hw_names(driver):
            self.write(f"hw_counters/{name}", 0)
        for group in CM_GROUPS if not driver.startswith("efa") else ():
            for message in CM_MESSAGES:
                self.write(f"{group}/{message}", 0)


class Device(Folder):
    """`port` is its first port, and `parent` its PCI device."""

    def __init__(self, parent, name, driver, ports, layer):
        super().__init__(parent.path / "infiniband" / name)
        self.parent = parent
        self.write("node_guid", "0a7f:bc12:45ef:d23b")
        self.write("node_type", "1: CA")
        self.write("fw_ver", "28.39.1002")
        (self.path / "device").symlink_to("../../../" + parent.path.name)
        self.ports = [Port(self, number + 1, driver, layer) for number in range(ports)]
        self.port = self.ports[0]

    def add_pcie(self, speed="32.0 GT/s PCIe", width=16):
        for name, value in {
                "current_link_speed": speed, "max_link_speed": "32.0 GT/s PCIe",
                "current_link_width": width, "max_link_width": 16, "numa_node": 0,
                "aer_dev_correctable": "RxErr 0\nBadTLP 0\nTOTAL_ERR_COR 0",
                "aer_dev_nonfatal": "Undefined 0\nTOTAL_ERR_NONFATAL 0",
                "aer_dev_fatal": "Undefined 0\nTOTAL_ERR_FATAL 0"}.items():
            self.parent.write(name, value)

    def make_virtual_function(self):
        (self.parent.path / "physfn").symlink_to("../0000:00:00.0")


class Tree(Folder):
    """The root of a tree. It has no class/infiniband until a device is added."""

    def __init__(self, path):
        super().__init__(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self._added = 0

    def __str__(self):
        return str(self.path)

    def build(self, name, driver="mlx5", ports=1, layer=None):
        """A device that does not show until it is registered."""
        self._added += 1
        address = f"{self._added // 256:04x}:{self._added % 256:02x}:00.0"
        return Device(Folder(self.path / "devices" / address), name, driver, ports, layer)

    def register(self, device):
        link = self.path / "class/infiniband" / device.path.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(device.path, link.parent))
        return device

    def add(self, name, driver="mlx5", ports=1, layer=None):
        return self.register(self.build(name, driver, ports, layer))

    def rename(self, old, new):
        (self.path / "class/infiniband" / old).rename(self.path / "class/infiniband" / new)

    def unplug(self, name):
        link = self.path / "class/infiniband" / name
        parent = link.resolve().parents[1]
        link.unlink()
        shutil.rmtree(parent)
