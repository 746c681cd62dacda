"""What works with no privilege at all, on a real RDMA stack."""
import tempfile

import pytest

from harness import guest
from harness.daemon import Collectd

NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"]
NOBODY = [*NO_CAPABILITIES, "--reuid=65534", "--regid=65534", "--clear-groups"]
OPTIONS = 'EthernetCounter "peer_ifindex"\n<Processes>\nLimit 5\n</Processes>\n' \
          '<Burst>\nSampleInterval 0.05\n</Burst>'


@pytest.mark.parametrize("wrapper", [NO_CAPABILITIES, NOBODY], ids=["root", "nobody"])
def test_all_but_syscalls_need_no_capability(wrapper):
    expected = {"rxe1-1/gauge-mtu_bytes", "rxe1-1/if_packets-total", "rxe1/gauge-res_qp",
                "rxe1/gauge-res_qp_max", "rxe1-1/derive-cm_tx_msgs_req",
                "rxe1-1/derive-eth_peer_ifindex", "rxe1-1/gauge-burst_samples_per_second",
                "process-rping/gauge-res_cm_id"}
    with tempfile.TemporaryDirectory() as folder, guest.soft_roce("rxe1", "low0"), \
            guest.background("rping", "-s", "-a", guest.ADDRESS), Collectd(folder) as collectd:
        collectd.folder.chmod(0o777)
        collectd.start(OPTIONS, wrapper=wrapper).until(lambda values: expected <= values.keys())
        assert collectd.status("CapEff") == 0
        assert not collectd.messages("annot")
