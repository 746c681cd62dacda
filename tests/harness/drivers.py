"""Every counter that each driver has, as the source of Linux 6.12 and 7.2 names them.

A driver whose names differ between the two has a row for each. ionic's come from its firmware,
and are those that public monitoring tools list. erdma_cloud is the driver as Alibaba Cloud ships
it, less its software counters. hfi1 has one RcvHdrOvr for each receive context, here 16.
"""
PMA_BASIC = """symbol_error link_error_recovery link_downed port_rcv_errors
    port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_discards
    port_xmit_constraint_errors port_rcv_constraint_errors local_link_integrity_errors
    excessive_buffer_overrun_errors VL15_dropped port_xmit_data port_rcv_data
    port_xmit_packets port_rcv_packets port_xmit_wait""".split()
PMA = PMA_BASIC + """unicast_xmit_packets unicast_rcv_packets multicast_xmit_packets
    multicast_rcv_packets""".split()

# Each driver's link layer, files in counters/, and port hw counters. A + stands for a space.
DRIVERS = {
    "mlx5": ("InfiniBand", PMA, """rx_write_requests rx_read_requests rx_atomic_requests
        rx_dct_connect out_of_buffer out_of_sequence duplicate_request rnr_nak_retry_err
        packet_seq_err implied_nak_seq_err local_ack_timeout_err rp_cnp_ignored rp_cnp_handled
        np_ecn_marked_roce_packets np_cnp_sent resp_local_length_error resp_cqe_error req_cqe_error
        req_remote_invalid_request req_remote_access_errors resp_remote_access_errors
        resp_cqe_flush_error req_cqe_flush_error req_transport_retries_exceeded
        req_rnr_retries_exceeded roce_adp_retrans roce_adp_retrans_to roce_slow_restart
        roce_slow_restart_cnps roce_slow_restart_trans rx_icrc_encapsulated"""),
    "mlx5_switchdev": ("Ethernet", PMA, """vport_rx_write_requests vport_rx_read_requests
        vport_rx_atomic_requests vport_rx_dct_connect vport_out_of_buffer vport_out_of_sequence
        vport_duplicate_request vport_rnr_nak_retry_err vport_packet_seq_err
        vport_implied_nak_seq_err vport_local_ack_timeout_err vport_resp_local_length_error
        vport_resp_cqe_error vport_req_cqe_error vport_req_remote_invalid_request
        vport_req_remote_access_errors vport_resp_remote_access_errors vport_resp_cqe_flush_error
        vport_req_cqe_flush_error vport_req_transport_retries_exceeded
        vport_req_rnr_retries_exceeded vport_roce_adp_retrans vport_roce_adp_retrans_to
        vport_roce_slow_restart vport_roce_slow_restart_cnps vport_roce_slow_restart_trans"""),
    "mlx4": ("InfiniBand", PMA, """rq_num_lle sq_num_lle rq_num_lqpoe sq_num_lqpoe rq_num_lpe
        sq_num_lpe rq_num_wrfe sq_num_wrfe sq_num_mwbe sq_num_bre sq_num_rire rq_num_rire
        sq_num_rae rq_num_rae sq_num_roe sq_num_tree sq_num_rree rq_num_rnr sq_num_rnr rq_num_oos
        sq_num_oos rq_num_dup sq_num_to"""),
    "efa": ("Unknown", [], """tx_bytes tx_pkts rx_bytes rx_pkts rx_drops send_bytes send_wrs
        recv_bytes recv_wrs rdma_read_wrs rdma_read_bytes rdma_read_wr_err rdma_read_resp_bytes
        rdma_write_wrs rdma_write_bytes rdma_write_wr_err rdma_write_recv_bytes retrans_bytes
        retrans_pkts retrans_timeout_events unresponsive_remote_events
        impaired_remote_conn_events"""),
    "efa_6_12": ("Unknown", [], """tx_bytes tx_pkts rx_bytes rx_pkts rx_drops send_bytes send_wrs
        recv_bytes recv_wrs rdma_read_wrs rdma_read_bytes rdma_read_wr_err rdma_read_resp_bytes
        rdma_write_wrs rdma_write_bytes rdma_write_wr_err rdma_write_recv_bytes"""),
    "bnxt_re": ("Ethernet", [], """active_pds active_ahs active_qps active_rc_qps active_ud_qps
        active_srqs active_cqs active_mrs active_mws watermark_pds watermark_ahs watermark_qps
        watermark_rc_qps watermark_ud_qps watermark_srqs watermark_cqs watermark_mrs watermark_mws
        resize_cq_cnt rx_pkts rx_bytes tx_pkts tx_bytes recoverable_errors tx_roce_errors
        tx_roce_discards rx_roce_errors rx_roce_discards to_retransmits seq_err_naks_rcvd
        max_retry_exceeded rnr_naks_rcvd missing_resp unrecoverable_err bad_resp_err
        local_qp_op_err local_protection_err mem_mgmt_op_err remote_invalid_req_err
        remote_access_err remote_op_err dup_req res_exceed_max res_length_mismatch res_exceeds_wqe
        res_opcode_err res_rx_invalid_rkey res_rx_domain_err res_rx_no_perm res_rx_range_err
        res_tx_invalid_rkey res_tx_domain_err res_tx_no_perm res_tx_range_err res_irrq_oflow
        res_unsup_opcode res_unaligned_atomic res_rem_inv_err res_mem_err res_srq_err res_cmp_err
        res_invalid_dup_rkey res_wqe_format_err res_cq_load_err res_srq_load_err res_tx_pci_err
        res_rx_pci_err oos_drop_count tx_atomic_req tx_read_req tx_read_resp tx_write_req
        tx_send_req tx_roce_only_pkts tx_roce_only_bytes rx_atomic_req rx_read_req rx_read_resp
        rx_write_req rx_send_req rx_roce_only_pkts rx_roce_only_bytes rx_roce_good_pkts
        rx_roce_good_bytes rx_out_of_buffer tx_cnp_pkts rx_cnp_pkts rx_ecn_marked_pkts
        pacing_reschedule pacing_complete pacing_alerts db_fifo_register"""),
    "bnxt_re_7_2": ("Ethernet", PMA, """rx_pkts rx_bytes tx_pkts tx_bytes recoverable_errors
        tx_roce_errors tx_roce_discards rx_roce_errors rx_roce_discards local_ack_timeout_err
        packet_seq_err max_retry_exceeded rnr_nak_retry_err implied_nak_seq_err unrecoverable_err
        bad_resp_err local_qp_op_err local_protection_err mem_mgmt_op_err
        req_remote_invalid_request req_remote_access_errors remote_op_err duplicate_request
        res_exceed_max resp_local_length_error res_exceeds_wqe res_opcode_err res_rx_invalid_rkey
        res_rx_domain_err res_rx_no_perm res_rx_range_err res_tx_invalid_rkey res_tx_domain_err
        res_tx_no_perm res_tx_range_err res_irrq_oflow res_unsup_opcode res_unaligned_atomic
        res_rem_inv_err res_mem_err res_srq_err res_cmp_err res_invalid_dup_rkey res_wqe_format_err
        res_cq_load_err res_srq_load_err res_tx_pci_err res_rx_pci_err out_of_sequence
        tx_atomic_req tx_read_req tx_read_resp tx_write_req tx_send_req tx_roce_only_pkts
        tx_roce_only_bytes rx_atomic_requests rx_read_requests rx_read_resp rx_write_requests
        rx_send_req rx_roce_only_pkts rx_roce_only_bytes rx_roce_good_pkts rx_roce_good_bytes
        out_of_buffer np_cnp_pkts rp_cnp_handled np_ecn_marked_roce_packets req_cqe_error
        resp_cqe_error resp_remote_access_errors"""),
    "irdma": ("Ethernet", [], """ip4InDiscards ip4InTruncatedPkts ip4OutNoRoutes ip6InDiscards
        ip6InTruncatedPkts ip6OutNoRoutes tcpRetransSegs tcpInOptErrors tcpInProtoErrors
        rxVlanErrors ip4InOctets ip4InPkts ip4InReasmRqd ip4InMcastPkts ip4OutOctets ip4OutPkts
        ip4OutSegRqd ip4OutMcastPkts ip6InOctets ip6InPkts ip6InReasmRqd ip6InMcastPkts
        ip6OutOctets ip6OutPkts ip6OutSegRqd ip6OutMcastPkts tcpInSegs tcpOutSegs iwInRdmaReads
        iwInRdmaSends iwInRdmaWrites iwOutRdmaReads iwOutRdmaSends iwOutRdmaWrites iwRdmaBnd
        iwRdmaInv cnpHandled cnpIgnored cnpSent ip4InMcastOctets ip4OutMcastOctets ip6InMcastOctets
        ip6OutMcastOctets RxUDP TxUDP RxECNMrkd"""),
    "irdma_7_2": ("Ethernet", [], """ip4InDiscards ip4InTruncatedPkts ip4OutNoRoutes ip6InDiscards
        ip6InTruncatedPkts ip6OutNoRoutes rxVlanErrors ip4InOctets ip4InPkts ip4InReasmRqd
        ip4InMcastPkts ip4OutOctets ip4OutPkts ip4OutSegRqd ip4OutMcastPkts ip6InOctets ip6InPkts
        ip6InReasmRqd ip6InMcastPkts ip6OutOctets ip6OutPkts ip6OutSegRqd ip6OutMcastPkts
        InRdmaReads InRdmaSends InRdmaWrites OutRdmaReads OutRdmaSends OutRdmaWrites RdmaBnd
        RdmaInv cnpHandled cnpIgnored cnpSent ip4InMcastOctets ip4OutMcastOctets ip6InMcastOctets
        ip6OutMcastOctets RxUDP TxUDP RxECNMrkd RetransSegs InOptErrors InProtoErrors InSegs
        OutSegs RNR+sent RNR+received ord+limit+count ird+limit+count Rx+atomics Tx+atomics
        Nak+Sequence+Error Nak+Sequence+Error+Implied RTO Rcvd+Out+of+order+packets CRC+errors"""),
    "ionic": ("Ethernet", [], """req_rx_cqe_err req_rx_cqe_flush req_rx_dup_response
        req_rx_impl_nak_seq_err req_rx_inval_pkts req_rx_oper_err req_rx_pkt_seq_err
        req_rx_rmt_acc_err req_rx_rmt_req_err req_rx_rnr_retry_err req_tx_loc_acc_err
        req_tx_loc_oper_err req_tx_loc_sgl_inv_err req_tx_mem_mgmt_err req_tx_retry_excd_err
        resp_rx_cqe_err resp_rx_cqe_flush resp_rx_dup_request resp_rx_inval_request
        resp_rx_loc_len_err resp_rx_loc_oper_err resp_rx_outof_atomic resp_rx_outof_buf
        resp_rx_outouf_seq resp_rx_s0_table_err resp_tx_loc_sgl_inv_err resp_tx_pkt_seq_err
        resp_tx_rmt_acc_err resp_tx_rmt_inval_req_err resp_tx_rmt_oper_err resp_tx_rnr_retry_err
        rx_rdma_cnp_pkts rx_rdma_ecn_pkts rx_rdma_mtu_discard_pkts tx_rdma_cnp_pkts
        tx_rdma_retx_pkts tx_rdma_retx_bytes tx_rdma_ack_timeout tx_rdma_ccl_cts_retx_pkts
        tx_rdma_ccl_cts_ack_timeout resp_rx_ccl_cts_outouf_seq rx_rdma_ucast_bytes
        rx_rdma_ucast_pkts rx_rdma_mcast_bytes rx_rdma_mcast_pkts tx_rdma_ucast_bytes
        tx_rdma_ucast_pkts tx_rdma_mcast_bytes tx_rdma_mcast_pkts"""),
    "hfi1": ("InfiniBand", PMA, """TxUnVLErr,32 TxInvalLen,32 TxMMLenErr,32 TxUnderrun,32
        TxFlowStall,32 TxDropped,32 TxHdrErr,32 TxPkt TxWords TxWait TxFlitVL0 TxFlitVL1 TxFlitVL2
        TxFlitVL3 TxFlitVL4 TxFlitVL5 TxFlitVL6 TxFlitVL7 TxFlitVL15 TxPktVL0 TxPktVL1 TxPktVL2
        TxPktVL3 TxPktVL4 TxPktVL5 TxPktVL6 TxPktVL7 TxPktVL15 TxWaitVL0 TxWaitVL1 TxWaitVL2
        TxWaitVL3 TxWaitVL4 TxWaitVL5 TxWaitVL6 TxWaitVL7 TxWaitVL15 RxPkt RxWords SwLinkDown,32
        SwLinkUp,32 UnknownFrame XmitDscd,32 XmitDscdVl0,32 XmitDscdVl1,32 XmitDscdVl2,32
        XmitDscdVl3,32 XmitDscdVl4,32 XmitDscdVl5,32 XmitDscdVl6,32 XmitDscdVl7,32 XmitDscdVl15,32
        XmitCstrErr RcvCstrErr LoopPkts RcResend RnrNak OtherNak RcTimeOut PktDrop DmaWait RcSeqNak
        RcDupRew RdmaSeq Unaligned SeqNak RcCrWait RcAcks RcQacks RcDelayComp RcvHdrOvr0 RcvHdrOvr1
        RcvHdrOvr2 RcvHdrOvr3 RcvHdrOvr4 RcvHdrOvr5 RcvHdrOvr6 RcvHdrOvr7 RcvHdrOvr8 RcvHdrOvr9
        RcvHdrOvr10 RcvHdrOvr11 RcvHdrOvr12 RcvHdrOvr13 RcvHdrOvr14 RcvHdrOvr15"""),
    "erdma": ("Ethernet", [], """tx_reqs_cnt tx_packets_cnt tx_bytes_cnt tx_disable_drop_cnt
        tx_bps_limit_drop_cnt tx_pps_limit_drop_cnt rx_packets_cnt rx_bytes_cnt rx_disable_drop_cnt
        rx_bps_limit_drop_cnt rx_pps_limit_drop_cnt"""),
    "erdma_cloud": ("Ethernet", [], """hw_tx_reqs_cnt hw_tx_packets_cnt hw_tx_bytes_cnt
        hw_disable_drop_cnt hw_bps_limit_drop_cnt hw_pps_limit_drop_cnt hw_rx_packets_cnt
        hw_rx_bytes_cnt hw_rx_disable_drop_cnt hw_rx_bps_limit_drop_cnt
        hw_rx_pps_limit_drop_cnt"""),
    "hns": ("Ethernet", [], """rx_rc_pkt rx_uc_pkt rx_ud_pkt rx_xrc_pkt rx_pkt rx_err_pkt
        rx_cnp_pkt tx_rc_pkt tx_uc_pkt tx_ud_pkt tx_xrc_pkt tx_pkt tx_err_pkt tx_cnp_pkt
        trp_get_mpt_err_pkt trp_get_irrl_err_pkt ecn_doorbell rx_buffer trp_rx_sof cq_cqe cq_poe
        cq_notify"""),
    "mana": ("Ethernet", [], """requester_timeout requester_oos_nak requester_rnr_nak
        responder_rnr_nak responder_oos responder_dup_request requester_implicit_nak
        requester_readresp_psn_mismatch nak_inv_req nak_access_error nak_opp_error nak_inv_read
        responder_local_len_error requestor_local_prot_error responder_rem_access_error
        responder_local_qp_error responder_malformed_wqe general_hw_error
        requester_rnr_nak_retries_exceeded requester_retries_exceeded total_fatal_error
        received_cnps num_qps_congested rate_inc_events num_qps_recovered current_rate
        dup_rx_requests tx_bytes rx_bytes rx_send_requests rx_write_requests rx_read_requests
        tx_packets rx_packets"""),
    "rxe": ("Ethernet", [], """sent_pkts rcvd_pkts duplicate_request out_of_seq_request
        rcvd_rnr_err send_rnr_err rcvd_seq_err ack_deferred retry_exceeded_err
        retry_rnr_exceeded_err completer_retry_err send_err link_downed rdma_sends rdma_recvs"""),
    "rxe_7_2": ("Ethernet", [], """sent_pkts rcvd_pkts duplicate_request out_of_seq_request
        rcvd_rnr_err send_rnr_err rcvd_seq_err ack_deferred retry_exceeded_err
        retry_rnr_exceeded_err completer_retry_err send_err link_downed rdma_sends rdma_recvs
        sent_bytes rcvd_bytes"""),
    "cxgb4": ("Ethernet", [], ""),
}

# The hw counters of the whole device. Of hfi1's hundreds, only the driver's own.
DEVICE_COUNTERS = {
    "mlx4": """rq_num_lle sq_num_lle rq_num_lqpoe sq_num_lqpoe rq_num_lpe sq_num_lpe rq_num_wrfe
        sq_num_wrfe sq_num_mwbe sq_num_bre sq_num_rire rq_num_rire sq_num_rae rq_num_rae sq_num_roe
        sq_num_tree sq_num_rree rq_num_rnr sq_num_rnr rq_num_oos sq_num_oos rq_num_dup sq_num_to
        num_cqovf rq_num_udsdprd""",
    "efa": """submitted_cmds completed_cmds cmds_err no_completion_cmds keep_alive_rcvd
        alloc_pd_err create_qp_err create_cq_err reg_mr_err alloc_ucontext_err create_ah_err
        mmap_err""",
    "mana": """sent_cnps received_ecns received_cnp_count qp_congested_events qp_recovered_events
        rate_inc_events""",
    "cxgb4": """ip4InSegs ip4OutSegs ip4RetransSegs ip4OutRsts ip6InSegs ip6OutSegs ip6RetransSegs
        ip6OutRsts""",
    "hfi1": """DRIVER_KernIntr DRIVER_ErrorIntr DRIVER_Tx_Errs DRIVER_Rcv_Errs DRIVER_HW_Errs
        DRIVER_NoPIOBufs DRIVER_CtxtsOpen DRIVER_RcvLen_Errs DRIVER_EgrBufFull
        DRIVER_EgrHdrFull""",
}


def hw_names(driver):
    return [name.replace("+", " ") for name in DRIVERS[driver][2].split()]
