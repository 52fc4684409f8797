"""What each node offers and each pod holds of every resource, for totals and pictures.

Each driver's devices are one more resource here. A partitioned or shared device counts once, and as held
once any part of it is. Devices that are reached over a network belong to no node, and are left out.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vacancy.cluster.devices import ResourceClaim
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import DEVICES, PODS, Amounts
from vacancy.fit.arrays import Ints, sum_by
from vacancy.fit.cluster import Cluster
from vacancy.fit.devices.census import in_class, users
from vacancy.fit.devices.claims import PodClaim, claims_of
from vacancy.fit.devices.demand import RequestOption
from vacancy.fit.devices.inventory import PublishedDevice
from vacancy.fit.filters.dynamic_resources import wants_devices


class ResourceLoad(NamedTuple):
    allocatable: Ints  # by node
    requested: Ints  # by node
    requests: Ints  # by pod row

    @property
    def free(self) -> Ints:
        return self.allocatable - self.requested


def resource_loads(cluster: Cluster) -> dict[str, ResourceLoad]:
    def loads() -> dict[str, ResourceLoad]:
        served = cluster.devices.extended
        names = (
            each for each in cluster.resources if each not in served or cluster.nodes.allocatable(each).any()
        )
        return {name: _load(cluster, name) for name in names} | device_loads(cluster)

    return cluster.remember(("loads", len(cluster.pods)), loads)


def _load(cluster: Cluster, resource: str) -> ResourceLoad:
    allocatable, requests = cluster.nodes.allocatable(resource), cluster.pods.requests(resource)
    if resource not in cluster.devices.extended:
        return ResourceLoad(allocatable, cluster.requested(resource), requests)
    # Where a device class serves it, it is counted among its driver's devices.
    requests = requests * np.append(allocatable > 0, [True, True])[cluster.node_of]
    return ResourceLoad(allocatable, cluster.total(requests), requests)


def device_loads(cluster: Cluster) -> dict[str, ResourceLoad]:
    if not (cluster.devices.exist and cluster.snapshot.knows(ResourceClaim)):
        return {}
    return cluster.remember(("device loads", len(cluster.pods)), lambda: _device_loads(cluster))


def _device_loads(cluster: Cluster) -> dict[str, ResourceLoad]:
    inventory, nodes = cluster.devices.inventory, cluster.nodes
    inventory.links(nodes)
    units, firsts = inventory.kinds("unit", _unit)
    drivers, samples = inventory.kinds("local driver", lambda each: each.reach.node and each.pool.driver)
    rows, holders = users(cluster)
    held_units, first_holder = np.unique(units[rows], return_index=True)
    counted, held = (np.zeros(len(inventory), np.bool_) for _ in range(2))
    counted[firsts] = True
    held_rows = np.array(firsts, np.int64)[held_units]
    held[held_rows] = True
    return {
        device.pool.driver + DEVICES: ResourceLoad(
            inventory.per_node(nodes, counted & (drivers == kind)),
            inventory.per_node(nodes, held & (drivers == kind)),
            sum_by(holders[first_holder][drivers[held_rows] == kind], 1, len(cluster.pods)),
        )
        for kind, device in enumerate(inventory.items[row] for row in samples)
        if device.reach.node
    }


def _unit(device: PublishedDevice) -> tuple[int, bool, str]:
    uses = device.spec.consumes_counters
    return device.pool.number, bool(uses), uses[0].counter_set if uses else device.spec.name


def room_on(cluster: Cluster, node: int) -> Amounts:
    """What is free on a node, of all that it offers."""

    def room() -> Amounts:
        names = (*cluster.nodes.items[node].status.allocatable, *cluster.devices.extended)
        devices = {name: int(load.free[node]) for name, load in device_loads(cluster).items()}
        return {name: int(cluster.free(name)[node]) for name in names} | devices

    return dict(cluster.remember(("room on", node), room))


def room_needed(pod: Pod, cluster: Cluster) -> Amounts:
    """For estimating how many replicas a node holds. Only a verdict knows which devices would do."""
    devices = claimed_devices(pod, cluster) if device_loads(cluster) else {}
    return cluster.pods.needs(pod) | devices | {PODS: 1}


def claimed_devices(pod: Pod, cluster: Cluster, *, extended: bool = False) -> Amounts:
    """What a waiting pod's claims ask of each driver. With `extended`, also what classes would serve."""
    devices = cluster.devices
    if not (devices.exist and cluster.release.has_dynamic_resources and wants_devices(pod, cluster)):
        return {}
    claims = [each for each in claims_of(pod, cluster.snapshot) if isinstance(each, PodClaim)]
    most = max((each for _, each in devices.unallocated(pod, claims, cluster.nodes)), key=len, default=[])
    wanted = [each.devices for each in most if extended or each.source != pod.ref]
    return device_needs((each[0] for each in devices.demand(wanted, cluster.nodes).requests if each), cluster)


def device_needs(options: Iterable[RequestOption], cluster: Cluster) -> Amounts:
    """Only requests for a number of whole devices on the node have a size."""
    needs: Counter[str] = Counter()
    for option in options:
        if resource := device_resource(option, cluster):
            needs[resource] += option.spec.count
    return dict(needs)


def device_resource(option: RequestOption, cluster: Cluster) -> str | None:
    inventory, spec = cluster.devices.inventory, option.spec
    rows = np.flatnonzero(in_class(option, cluster))
    if spec.wants_all or spec.admin_access or not len(rows) or inventory.stateful[rows].any():
        return None
    device = inventory.items[rows[0]]
    return device.pool.driver + DEVICES if device.reach.node else None
