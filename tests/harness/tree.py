"""Lays out sysfs trees as the kernel's drivers do."""
import os
import shutil
from pathlib import Path

PMA_BASIC = """symbol_error link_error_recovery link_downed port_rcv_errors
    port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_discards
    port_xmit_constraint_errors port_rcv_constraint_errors local_link_integrity_errors
    excessive_buffer_overrun_errors VL15_dropped port_xmit_data port_rcv_data
    port_xmit_packets port_rcv_packets port_xmit_wait""".split()
PMA = PMA_BASIC + """unicast_xmit_packets unicast_rcv_packets multicast_xmit_packets
    multicast_rcv_packets""".split()
CM_GROUPS = "cm_tx_msgs cm_tx_retries cm_rx_msgs cm_rx_duplicates".split()
CM_MESSAGES = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr".split()

# Each driver's link layer, files in counters/, and port hw counters.
DRIVERS = {
    "mlx5": ("InfiniBand", PMA, """rx_write_requests rx_read_requests rx_atomic_requests
        rx_dct_connect out_of_buffer out_of_sequence duplicate_request rnr_nak_retry_err
        packet_seq_err implied_nak_seq_err local_ack_timeout_err resp_local_length_error
        req_cqe_error resp_cqe_error req_cqe_flush_error resp_cqe_flush_error
        req_remote_access_errors resp_remote_access_errors req_remote_invalid_request
        req_transport_retries_exceeded req_rnr_retries_exceeded roce_adp_retrans
        roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans
        rp_cnp_handled rp_cnp_ignored np_cnp_sent np_ecn_marked_roce_packets
        rx_icrc_encapsulated"""),
    "mlx4": ("InfiniBand", PMA, """rq_num_lle sq_num_lle rq_num_rnr sq_num_rnr rq_num_oos
        sq_num_oos sq_num_tree sq_num_rree sq_num_to rq_num_dup"""),
    "efa": ("Unknown", [], """tx_bytes rx_bytes tx_pkts rx_pkts rx_drops send_bytes send_wrs
        recv_bytes recv_wrs rdma_read_wrs rdma_read_bytes rdma_read_wr_err rdma_read_resp_bytes
        rdma_write_wrs rdma_write_bytes rdma_write_wr_err rdma_write_recv_bytes retrans_bytes
        retrans_pkts retrans_timeout_events unresponsive_remote_events
        impaired_remote_conn_events"""),
    "bnxt_re": ("Ethernet", [], """active_pds active_qps watermark_qps db_fifo_register tx_bytes
        rx_bytes tx_pkts rx_pkts tx_roce_discards rx_roce_discards rx_out_of_buffer
        oos_drop_count tx_cnp_pkts rx_cnp_pkts rx_ecn_marked_pkts tx_roce_only_bytes
        rx_roce_only_bytes to_retransmits seq_err_naks_rcvd rnr_naks_rcvd max_retry_exceeded
        dup_req"""),
    "irdma": ("Ethernet", [], """ip4InOctets ip6InOctets ip4OutOctets ip6OutOctets ip4InPkts
        ip6InPkts ip4OutPkts ip6OutPkts ip4InDiscards ip6InDiscards ip4InMcastOctets cnpHandled
        cnpIgnored cnpSent RxECNMrkd tcpInSegs tcpRetransSegs"""),
    "hfi1": ("InfiniBand", PMA, """TxWords RxWords TxPkt RxPkt TxDropped PktDrop XmitDscd,32
        RcvHdrOvr0 RcvHdrOvr1 SwLinkUp,32"""),
    "erdma": ("Ethernet", [], """tx_reqs_cnt tx_bytes_cnt rx_bytes_cnt tx_packets_cnt
        rx_packets_cnt tx_disable_drop_cnt tx_bps_limit_drop_cnt tx_pps_limit_drop_cnt
        rx_disable_drop_cnt rx_bps_limit_drop_cnt rx_pps_limit_drop_cnt"""),
    "hns": ("Ethernet", [], """tx_pkt rx_pkt tx_err_pkt rx_err_pkt tx_rc_pkt rx_rc_pkt tx_cnp_pkt
        rx_cnp_pkt ecn_doorbell"""),
    "mana": ("Ethernet", [], """tx_bytes rx_bytes tx_packets rx_packets requester_timeout
        requester_oos_nak requester_rnr_nak responder_oos current_rate"""),
    "rxe": ("Ethernet", [], """sent_pkts rcvd_pkts duplicate_request out_of_seq_request
        rcvd_rnr_err send_rnr_err rcvd_seq_err ack_deferred retry_exceeded_err
        retry_rnr_exceeded_err completer_retry_err send_err link_downed rdma_sends rdma_recvs"""),
}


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
        usual_layer, pma, hw = DRIVERS[driver]
        for name, value in {
                "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
                "link_layer": layer or usual_layer, "lid": "0x1a", "sm_lid": "0x1",
                "lid_mask_count": 0, "sm_sl": 0, "cap_mask": "0xa751e848",
                "hw_counters/lifespan": 10}.items():
            self.write(name, value)
        for name in pma:
            self.write(f"counters/{name}", 0)
        for name in hw.split():
            self.write(f"hw_counters/{name}", 0)
        for group in CM_GROUPS if driver != "efa" else ():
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
