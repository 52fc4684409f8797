"""Instance types: measured on a live node, or else estimated as Karpenter does on AWS."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from vacancy.cluster.karpenter import Kubelet, NodeClassSpec
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import INSTANCE_TYPE
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, PODS, STORAGE, Amounts, amount, amounts, exact

ARCH = "kubernetes.io/arch"
PREFIX = "karpenter.k8s.aws/instance-"
AZURE_PREFIX = "karpenter.azure.com/sku-"
_COLUMNS = (
    *("cpu", "memory", "cpu-manufacturer", "hypervisor", "local-nvme"),
    *("gpu-count", "gpu-manufacturer", "gpu-name", "gpu-memory", "accelerator-count", "accelerator-name"),
)
_TYPE_KEYS = frozenset(
    {
        INSTANCE_TYPE,
        ARCH,
        *(PREFIX + name for name in (*_COLUMNS, "category", "family", "generation", "size")),
    }
)
_FAMILY = re.compile(r"([a-z]+)(?:-\d+tb)?(\d+)")
_COMMON = tuple(f"{category}{generation}." for category in "cmr" for generation in ("5", "6i", "7i"))
_GIBIBYTE = 2**30
# Millicores reserved for each of the first four cores; 2.5 for each beyond.
_CORE_RESERVES = (60, 10, 5, 5)


@dataclass(frozen=True, eq=False)
class InstanceType:
    name: str
    labels: Labels
    capacity: Amounts
    allocatable: Amounts
    like: str = ""  # the node on which it was measured

    @property
    def order(self) -> tuple[bool, bool, bool, int, int, str]:
        """Those in use first, then the smallest of the common families."""
        devices = any("/" in name and size for name, size in self.capacity.items())
        ordinary = self.name.startswith(_COMMON)
        size = self.capacity
        return not self.like, devices, not ordinary, size.get(CPU, 0), size.get(MEMORY, 0), self.name


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    labels: Labels
    facts: Mapping[str, str]

    def number(self, column: str) -> int:
        return int(self.facts[column] or 0)


@cache
def table() -> dict[str, Row]:
    lines = files(__package__).joinpath("instance_types.csv").read_text().splitlines()
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {facts["name"]: Row(facts["name"], dict(_labels(facts)), facts) for facts in rows}


def _labels(facts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    yield from name_labels(facts["name"])
    yield ARCH, facts["arch"]
    yield from ((PREFIX + column, facts[column]) for column in _COLUMNS if facts[column])


def name_labels(name: str) -> Iterator[tuple[str, str]]:
    family, _, size = name.partition(".")
    yield from ((INSTANCE_TYPE, name), (PREFIX + "family", family), (PREFIX + "size", size))
    if parts := _FAMILY.match(family):
        yield from ((PREFIX + "category", parts[1]), (PREFIX + "generation", parts[2]))


def decided_by_type(key: str) -> bool:
    return key in _TYPE_KEYS or key.startswith(AZURE_PREFIX)


@dataclass(frozen=True)
class Sizing:
    """The settings that turn an advertised size into a node's."""

    node_class: NodeClassSpec
    kubelet: Kubelet
    auto_mode: bool = False
    memory_overhead: float = 0.075
    reserved_interfaces: int = 0

    def estimate(self, row: Row) -> InstanceType:
        memory = row.number("memory") - (64 if row.facts["arch"] == "arm64" else 0)
        capacity = {
            CPU: row.number("cpu") * 1000,
            MEMORY: (memory - math.ceil(memory * self.memory_overhead)) * MEBIBYTE,
            PODS: self._pods(row),
            STORAGE: self._disk(row),
        }
        if gpus := row.number("gpu-count"):
            capacity[f"{row.facts['gpu-manufacturer']}.com/gpu"] = gpus
        if accelerators := row.number("accelerator-count"):
            capacity["aws.amazon.com/neuron"] = accelerators
        reserved = self._reserved(capacity)
        allocatable = {name: max(0, size - reserved.get(name, 0)) for name, size in capacity.items()}
        return InstanceType(row.name, row.labels, capacity, allocatable)

    def _pods(self, row: Row) -> int:
        by_address = (row.number("interfaces") - self.reserved_interfaces) * (row.number("addresses") - 1) + 2
        if self.auto_mode:
            by_address = min(by_address, 110)
        pods = self.kubelet.max_pods or (110 if self.node_class.family.startswith("windows") else by_address)
        return min(pods, (self.kubelet.pods_per_core or pods) * row.number("cpu"))

    def _disk(self, row: Row) -> int:
        spec = self.node_class
        if spec.instance_store_policy == "RAID0" and row.number("local-nvme"):
            return row.number("local-nvme") * 10**9
        # Unless one is marked, the pods' disk is Bottlerocket's second, or another image's first.
        marked = [device for device in spec.block_device_mappings if device.root_volume]
        devices = marked or spec.block_device_mappings[:: -1 if spec.family == "bottlerocket" else 1]
        sizes = [device.ebs.volume_size for device in devices[:1]]
        sizes += [spec.ephemeral_storage.size] if spec.ephemeral_storage else []
        return amount(STORAGE, next(filter(None, sizes), "80Gi" if self.auto_mode else "20Gi"))

    def _reserved(self, capacity: Amounts) -> Amounts:
        cores = capacity[CPU] // 1000
        kube = {
            CPU: sum(_CORE_RESERVES[:cores]) + max(0, cores - 4) * 5 // 2,
            MEMORY: (11 * capacity[PODS] + 255) * MEBIBYTE,
            STORAGE: _GIBIBYTE,
        } | amounts(self.kubelet.kube_reserved)
        system = amounts(self.kubelet.system_reserved)
        eviction = {
            MEMORY: self._threshold("memory.available", "100Mi", capacity[MEMORY]),
            STORAGE: self._threshold("nodefs.available", "10%", capacity[STORAGE]),
        }
        return {name: kube[name] + system.get(name, 0) + eviction.get(name, 0) for name in kube}

    def _threshold(self, signal: str, default: str, total: int) -> int:
        given = str(self.kubelet.eviction_hard.get(signal, default))
        if not given.endswith("%"):
            return amount(MEMORY, given)
        # 100% switches the threshold off.
        return math.ceil(total * (exact(given[:-1]) % 100) / 100)
