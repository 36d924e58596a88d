# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""ConnectX NICs and plain interfaces, as mlx5 and the RDMA and network cores show them.

Only a directory can present these; a guest has soft RoCE, veth and driver/nic.c instead.
"""

import collections

from .entries import KERNEL, file, link, under
from .nvidia import parts
from .nvidia.platforms import Builder

MELLANOX, CONNECTX_7, VIRTUAL_FUNCTION = 0x15B3, 0x1021, 0x101E
INFINIBAND_CLASS, ETHERNET_CLASS = 0x020700, 0x020000
NO_LID = 0xFFFF
STATES = {"DOWN": 1, "INIT": 2, "ARMED": 3, "ACTIVE": 4}
PHYSICAL_STATES = {"Polling": 2, "Disabled": 3, "LinkUp": 5}
LANE_NAMES = {2.5: "SDR", 10: "QDR", 25: "EDR", 50: "HDR", 100: "NDR", 200: "XDR"}

# The bits of each, from drivers/infiniband/core/sysfs.c. They stop at their maximum.
PORT_COUNTERS = {
    "symbol_error": 16, "link_error_recovery": 8, "link_downed": 8, "port_rcv_errors": 16,
    "port_rcv_remote_physical_errors": 16, "port_rcv_switch_relay_errors": 16,
    "port_xmit_discards": 16, "port_xmit_constraint_errors": 8, "port_rcv_constraint_errors": 8,
    "local_link_integrity_errors": 4, "excessive_buffer_overrun_errors": 4, "VL15_dropped": 16,
    "port_xmit_wait": 32, "port_xmit_data": 64, "port_rcv_data": 64, "port_xmit_packets": 64,
    "port_rcv_packets": 64,
}  # fmt: skip
TRANSPORT_COUNTERS = "out_of_buffer", "out_of_sequence", "packet_seq_err", "local_ack_timeout_err"
ROCE_COUNTERS = (
    "np_ecn_marked_roce_packets", "np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored",
    "roce_adp_retrans",
)  # fmt: skip
STATISTICS = (
    "tx_bytes", "rx_bytes", "tx_packets", "rx_packets", "rx_crc_errors", "tx_dropped", "rx_dropped",
)  # fmt: skip


class Nic:
    """One function with one port. Without a `name` it has only its interface."""

    def __init__(self, node, function, name, interface, *, layer="InfiniBand", gigabits=400):
        self.node, self.function, self.address = node, function, function.address
        self.name, self.interface, self.layer = name, interface, layer
        self.link_id = f"{self.address}/{'rdma1' if name else 'net1'}"
        self.gigabits, self.width = gigabits, 4 if gigabits >= 40 else 1
        self.state, self.physical_state = "ACTIVE", "LinkUp"
        self.lid = 0x364 if layer == "InfiniBand" else 0
        self.counts = collections.Counter()
        self.physical_function = self.vpd = None
        self.members = {}  # If its interface is a bond: the link status of each, by name.
        node.other_parts.append(self)

    def __repr__(self):
        return self.address

    def port_file(self, name):
        """As the node's faults of single files want it."""
        return self.address, f"infiniband/{self.name}/ports/1/{name}"

    def _rate(self):
        gigabits, width = (
            (self.gigabits, self.width) if self.physical_state == "LinkUp" else (10, 4)
        )
        return f"{gigabits} Gb/sec ({width}X {LANE_NAMES[gigabits / width]})"

    def _port_files(self):
        values = {
            "state": f"{STATES[self.state]}: {self.state}",
            "phys_state": f"{PHYSICAL_STATES[self.physical_state]}: {self.physical_state}",
            "rate": self._rate(),
            "link_layer": self.layer,
            "lid": f"{self.lid:#x}",
        }
        for name, bits in PORT_COUNTERS.items():
            values[f"counters/{name}"] = min(self.counts[name], 2**bits - 1)
        for name in TRANSPORT_COUNTERS + ROCE_COUNTERS * (self.layer == "Ethernet"):
            values[f"hw_counters/{name}"] = self.counts[name]
        if self.layer == "Ethernet":
            values["gid_attrs/ndevs/0"] = self.interface
        return values

    def _interface_files(self):
        up = self.state == "ACTIVE"
        return {
            "operstate": "up" if up else "down",
            "carrier": int(up),
            "carrier_down_count": self.counts["link_downed"],
            "speed": self.gigabits * 1000 if up else -1,
            "flags": "0x1003",
            "dev_port": 0,
            **{f"statistics/{name}": self.counts[name] for name in STATISTICS},
        }

    def _class_device(self, class_name, name, values):
        path = f"{self.function.path}/{class_name}/{name}"
        # The count of drops comes last, or it would seem to be of one that no read saw.
        files = {
            key: file(self.address, value, announces=key.endswith(("_downed", "_down_count")))
            for key, value in values.items()
        }
        files["device"] = link(self.address, self.function.path)
        return under(path, files) | {f"sys/class/{class_name}/{name}": link(self.address, path)}

    def entries(self):
        if not self.function.present:
            return {}
        entries = {}
        if self.vpd:
            entries[f"{self.function.path}/vpd"] = file(KERNEL, self.vpd)
        if self.physical_function:
            entries[f"{self.function.path}/physfn"] = link(KERNEL, self.physical_function.path)
        if self.function.driver != self.function.native_driver:
            return entries
        if self.name:
            entries |= self._class_device(
                "infiniband", self.name, under("ports/1", self._port_files())
            )
        for member, status in self.members.items():
            entries |= self._class_device("net", member, {"bonding_slave/mii_status": status})
        bonding = {"bonding/slaves": " ".join(self.members)} if self.members else {}
        files = self._interface_files() | bonding
        return entries | self._class_device("net", self.interface, files)

    def set(self, **values):
        vars(self).update(values)
        self.node._changed(self)
        return self

    def count(self, **growth):
        """By the names of the files."""
        self.counts.update(growth)
        self.set()

    def drop(self):
        self.counts["link_downed"] += 1
        idle = "Polling" if self.layer == "InfiniBand" else "Disabled"
        return self.set(state="DOWN", physical_state=idle)

    def unplug(self):
        """It has had no cable since it was powered on, so no subnet manager has given it a LID."""
        self.lid = NO_LID if self.layer == "InfiniBand" else 0
        self.drop()
        self.counts.clear()
        return self.set()

    def mend(self):
        self.set(state="ACTIVE", physical_state="LinkUp")

    def blink(self):
        """A drop that is over before anybody looks."""
        self.count(link_downed=1)


def add_nic(node, port, name, interface, *, product=CONNECTX_7, **options):
    """Below a PCIe port of a node that is not presented yet."""
    class_code = ETHERNET_CLASS if options.get("layer") == "Ethernet" else INFINIBAND_CLASS
    function = node.hierarchy.endpoint(port, (MELLANOX, product), class_code, "mlx5_core")
    return Nic(node, function, name, interface, **options)


def add_lone_nic(node, bus, name, interface, **options):
    """On a root port of its own."""
    return add_nic(node, node.hierarchy.root_port(bus, 32.0), name, interface, **options)


def hgx_h200_nics(branch=580, layer="InfiniBand"):
    """Each GPU shares a host bridge and two levels of PCIe switches with one of `node.nics`."""
    builder = Builder(parts.H200)
    nic_ports = []
    for index in range(8):
        root_port = builder.root_port(0x10, index // 4, domain=index)
        to_board, to_nic = builder.hierarchy.switch(root_port, [0x12, 0x16])
        gpu = builder.gpu_below(*builder.hierarchy.switch(to_board, [0x14]))
        gpu.function.local_cpus = ("0-63,128-191", "64-127,192-255")[index // 4]
        nic_ports.append(to_nic)
    builder.switches_below(builder.root_port(0xC1), range(0xC3, 0xC7), 0x22A3)
    builder.wire(builder.gpus, builder.switches, [4, 5, 5, 4])
    builder.register()

    node = builder.node(branch)
    stem = "ib" if layer == "InfiniBand" else "eth"
    node.nics = [
        add_nic(node, port, f"mlx5_{index}", f"{stem}{index}", layer=layer)
        for index, port in enumerate(nic_ports)
    ]
    return node
