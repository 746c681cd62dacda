"""docs/series.md lists exactly what the plugin reports."""
import re
import time

from harness import ROOT, guest, rings, run
from harness.daemon import Collectd
from harness.everything import Host

SECTIONS = {"Ports": r"(rxe|roce|ib)\d-1", "Devices": r"(rxe|roce|ib)\d",
            "NIXL": r"nixl(_agent)?-.*", "Processes": r"(process|job)[-_].*",
            "Syscalls": r"syscalls[-_].*", "Plugin": "plugin"}


def expand(text):
    if not (match := re.search(r"\{(.*?)\}", text)):
        return [text]
    return [name for choice in match[1].split(",")
            for name in expand(text[:match.start()] + choice + text[match.end():])]


def documented():
    """A regular expression on <instance>/<type>-<name> for each series on the page."""
    page = (ROOT / "docs/series.md").read_text()
    for title, instance in SECTIONS.items():
        section = re.search(rf"(?ms)^## {title}$(.*?)^## ", page)[1]
        for cell in re.findall(r"(?m)^\| (`.*?) \|", section):
            for name in (n for text in re.findall("`(.*?)`", cell) for n in expand(text)):
                # A file of counters/ must not stand for any name at all.
                name = name.replace("<file>", r"(port_|link_|VL15|symbol|uni|multi|local|exc)\w+")
                yield re.compile(f"{instance}/" + re.sub(r"<\w+>", r"\\w+", name))


def test_the_page_and_the_plugin_agree(collectd, tmp_path):
    host = Host(tmp_path / "host")
    roce = host.add_roce("roce0", "bnxt_re")
    (host.ethtool / "rail0").write_text("rx_prio3_pause 5\noutbound_pci_stalled_rd 1\n")
    infiniband = host.tree.add("ib0")
    infiniband.write("hw_counters/DRIVER_CtxtsOpen", 1)
    infiniband.write("hw_counters/TxWords", 1)

    patterns, seen = list(documented()), set()

    def missing():
        return [pattern.pattern for pattern in patterns if not any(map(pattern.fullmatch, seen))]

    with Collectd(tmp_path / "laid-out") as laid_out, \
            guest.background("rping", "-s", "-P", "-a", guest.ADDRESS):
        laid_out.start('EthernetCounter "outbound_pci_stalled_rd"\n<Burst>\nSampleInterval 0.05\n'
                       '</Burst>\n' + rings.block(host.rings, "PerAgent true\nHistogram true"),
                       sysfs=host.tree, env=host.environment(), interval=1)
        collectd.start('<Processes>\nLimit 9\n</Processes>\n'
                       '<Syscalls>\nProcess "rping"\n</Syscalls>', interval=1)
        for attempt in range(1, 30):
            host.ring.write(rings.transfer())
            roce.port.write("hw_counters/tx_bytes", attempt)
            run("rping", "-c", "-a", guest.ADDRESS, "-C", 1, check=False, timeout=60)
            for daemon in (collectd, laid_out):
                now = time.time()
                while (values := daemon.take_round()).time < now:
                    seen |= values.keys()
                seen |= values.keys()
            if not missing():
                break
    assert missing() == []
    assert [key for key in seen if not any(pattern.fullmatch(key) for pattern in patterns)] == []
