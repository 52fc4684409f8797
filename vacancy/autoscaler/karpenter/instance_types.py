"""The table of EC2 instance types, and the size that Karpenter expects a node of each to have."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from vacancy.autoscaler.karpenter.requirements import ARCH
from vacancy.cluster.karpenter import Kubelet, NodeClassSpec
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import INSTANCE_TYPE
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, PODS, STORAGE, Amounts, amount, amounts, exact

# Labels, less their cloud's prefix. The first are columns of the table, and the rest come from the name.
_COLUMNS = (
    *("cpu", "memory", "cpu-manufacturer", "cpu-sustained-clock-speed-mhz", "local-nvme", "ebs-bandwidth"),
    *("network-bandwidth", "encryption-in-transit-supported", "gpu-count", "gpu-manufacturer", "gpu-name"),
    *("gpu-memory", "accelerator-count", "accelerator-manufacturer", "accelerator-name"),
)
TYPE_LABELS = (*_COLUMNS, "hypervisor", "category", "family", "generation", "size", "capability-flex")
_FAMILY = re.compile(r"([a-z]+)(?:-\d+tb)?(\d+)")
_GPUS = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "habana": "habana.ai/gaudi"}
# Millicores reserved for each of the first four cores; 2.5 for each beyond.
_CORE_RESERVES = (60, 10, 5, 5)

TableRow = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class InstanceType:
    name: str
    labels: Labels
    capacity: Amounts
    allocatable: Amounts
    sold_as: tuple[str, ...] = ("on-demand", "spot")

    @property
    def dated(self) -> bool:
        """Before the fifth generation, a type is seldom the cheapest of its size."""
        return bool(re.match(r"[a-z]+[1-4]\D", self.name)) and not self.name.startswith(("t3", "t4"))

    @property
    def has_devices(self) -> bool:
        return any("/" in name and not name.startswith("vpc.") for name in self.capacity)


class _Image(NamedTuple):
    """How a family of machine images sets up a node."""

    disk: str = "/dev/xvda"  # the device that holds pods' data
    disk_size: str = "20Gi"
    reserves_by_interfaces: bool = True  # memory for as many pods as it has addresses, whatever maxPods says
    pods_per_core: bool = True
    pods: int = 0  # if its addresses do not decide


_IMAGES = {
    "bottlerocket": _Image("/dev/xvdb", reserves_by_interfaces=False, pods_per_core=False),
    "windows": _Image("/dev/sda1", "50Gi", reserves_by_interfaces=False, pods=110),
}
_AUTO_MODE = _Image(disk_size="80Gi", reserves_by_interfaces=False)


@cache
def table() -> dict[str, TableRow]:
    """The smallest first."""
    lines = files(__package__).joinpath("instance_types.csv").read_text().splitlines()
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {row["name"]: row for row in sorted(rows, key=lambda row: (int(row["cpu"]), _mebibytes(row)))}


@cache
def tabulated_names() -> frozenset[str]:
    """Of types and of families."""
    return frozenset(each for name in table() for each in (name, name.partition(".")[0]))


def _mebibytes(row: TableRow) -> int:
    """Graviton keeps some for itself."""
    return int(row["memory"]) - (64 if row["arch"] == "arm64" else 0)


@cache
def _labels(name: str, prefix: str) -> Labels:
    row, (family, _, size) = table()[name], name.partition(".")
    own = {column: row[column] for column in _COLUMNS if row[column]}
    # A metal type has the label, with no value.
    own |= {"hypervisor": row["hypervisor"], "family": family, "size": size}
    own["capability-flex"] = str("-flex" in family).lower()
    if parts := _FAMILY.match(family):
        own |= {"category": parts[1], "generation": parts[2]}
    return {INSTANCE_TYPE: name, ARCH: row["arch"]} | {prefix + key: value for key, value in own.items()}


@dataclass(frozen=True)
class NodeSizing:
    """The settings that turn an advertised size into a node's."""

    node_class: NodeClassSpec
    kubelet: Kubelet
    prefix: str  # of its labels
    auto_mode: bool = False
    memory_overhead: float = 0.075
    reserved_interfaces: int = 0

    def types(self, learnt_memory: Mapping[str, int]) -> Iterator[InstanceType]:
        """`learnt_memory` is the capacity that a type's real nodes have shown."""
        family = self.node_class.family
        image = _AUTO_MODE if self.auto_mode else _IMAGES.get(family.rstrip("0123456789"), _Image())
        disk, kube, system = (
            self._disk(image),
            amounts(self.kubelet.kube_reserved),
            amounts(self.kubelet.system_reserved),
        )
        for name, row in table().items():
            if (self.node_class.windows and row["arch"] != "amd64") or (
                family == "al2023" and name.startswith("a1.")
            ):
                continue
            capacity = self._capacity(row, image, disk)
            reserved = self._kube_reserved(row, image, capacity) | kube
            # The eviction threshold stays that of the estimate.
            eviction = self._eviction(capacity)
            capacity[MEMORY] = learnt_memory.get(name, capacity[MEMORY])
            allocatable = {
                resource: size
                - reserved.get(resource, 0)
                - system.get(resource, 0)
                - eviction.get(resource, 0)
                for resource, size in capacity.items()
            }
            yield InstanceType(
                name, _labels(name, self.prefix), capacity, allocatable, tuple(row["sold"].split())
            )

    def _capacity(self, row: TableRow, image: _Image, disk: int) -> Amounts:
        memory = _mebibytes(row)
        striped = self.node_class.instance_store_policy == "RAID0" and row["local-disk"]
        devices = {
            _GPUS.get(row["gpu-manufacturer"], ""): row["gpu-count"],
            "aws.amazon.com/neuron": row["neuron-cores"] and row["accelerator-count"],
            "aws.amazon.com/neuroncore": row["neuron-cores"],
            "vpc.amazonaws.com/efa": row["efas"],
            "vpc.amazonaws.com/pod-eni": row["pod-enis"],
            "vpc.amazonaws.com/PrivateIPv4Address": row["windows-addresses"] * self.node_class.windows,
        }
        return {
            CPU: int(row["cpu"]) * 1000,
            MEMORY: (memory - math.ceil(memory * self.memory_overhead)) * MEBIBYTE,
            PODS: self._pods(row, image),
            STORAGE: int(row["local-disk"]) * 10**9 if striped else disk,
        } | {name: int(size) for name, size in devices.items() if name and size not in ("", "0")}

    def _pods(self, row: TableRow, image: _Image) -> int:
        pods = self.kubelet.max_pods
        if pods is None:
            pods = image.pods or _addressable(row, self.reserved_interfaces)
            pods = min(pods, 110) if self.auto_mode else pods
        per_core = self.kubelet.pods_per_core if image.pods_per_core else None
        return min(pods, per_core * int(row["cpu"])) if per_core else pods

    def _disk(self, image: _Image) -> int:
        spec, devices = self.node_class, self.node_class.block_device_mappings
        named = [each for each in devices if each.device_name == image.disk]
        # Snapshots that were stored without device names keep only their order.
        if spec.family == "custom" or not any(each.device_name for each in devices):
            named = list(devices[-1:] if spec.family in ("custom", "bottlerocket") else devices[:1])
        sizes = [each.ebs.volume_size for each in (*(each for each in devices if each.root_volume), *named)]
        sizes += [spec.ephemeral_storage.size] if spec.ephemeral_storage else []
        return amount(STORAGE, next(filter(None, sizes), image.disk_size))

    def _kube_reserved(self, row: TableRow, image: _Image, capacity: Amounts) -> Amounts:
        cores = int(row["cpu"])
        pods = _addressable(row, 0) if image.reserves_by_interfaces else capacity[PODS]
        cpu = sum(_CORE_RESERVES[:cores]) + max(0, cores - 4) * 5 // 2
        return {CPU: cpu, MEMORY: (11 * pods + 255) * MEBIBYTE, STORAGE: 2**30}

    def _eviction(self, capacity: Amounts) -> Amounts:
        given = self.kubelet.eviction_hard
        return {
            MEMORY: _threshold(str(given.get("memory.available", "100Mi")), capacity[MEMORY]),
            STORAGE: _threshold(str(given.get("nodefs.available", "10%")), capacity[STORAGE]),
        }


def _addressable(row: TableRow, reserved_interfaces: int) -> int:
    interfaces = int(row["interfaces"]) - reserved_interfaces
    return interfaces * (int(row["addresses"]) - 1) + 2 if interfaces > 0 else 0


def _threshold(given: str, total: int) -> int:
    if not given.endswith("%"):
        return amount(MEMORY, given)
    # 100% switches the threshold off. Floating point, as upstream, decides the last byte.
    return math.ceil(total / 100 * (float(exact(given[:-1])) % 100))
