"""NodeVolumeLimits: how many volumes of one driver a node can attach."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import amount
from vacancy.cluster.storage import CSIDriver, CSINode, NodeDriver
from vacancy.fit.arrays import Ints, combined, ints
from vacancy.fit.attachments import Attachments
from vacancy.fit.attempt import Attempt, Filter, fixed
from vacancy.fit.cluster import Cluster
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Meter, Shift

UNLIMITED = 2**31


@dataclass(eq=False)
class VolumeLimit(Rejection):
    driver: str
    limit: Ints
    used: Ints

    code = "volume-limit"
    reason = "node(s) exceed max volume count"
    label = "Volume limit reached"
    resolvable = True

    def explain(self, node: int) -> str:
        return f"has {self.used[node]} {self.driver} volumes attached, and its limit is {self.limit[node]}"

    def variants(self) -> Ints:
        return combined(self.used, self.limit)


@dataclass(eq=False)
class DriverMissing(Rejection):
    driver: str

    code = "volume-driver-missing"
    resolvable = True  # upstream tries preemption, in vain
    depends_on_pods = False

    @property
    def reason(self) -> str:
        return f"{self.driver} CSI driver is not installed on the node"

    @property
    def label(self) -> str:
        return f"No {self.driver} driver"

    def explain(self, node: int) -> str:
        return f"lacks the CSI driver {self.driver}, which the pod's volume needs"


def node_volume_limits(attempt: Attempt) -> Filter | None:
    cluster = attempt.cluster
    wanted: dict[str, list[str]] = {}
    attachables = sorted(cluster.volumes.attachables(attempt.pod))
    for driver, handle in attachables:
        if (attach_limits(cluster, driver) < UNLIMITED).any():
            wanted.setdefault(driver, []).append(handle)
    checks = [_check(cluster, driver, handles) for driver, handles in wanted.items()]
    if missing := fixed(list(_missing_drivers(attempt, sorted({driver for driver, _ in attachables})))):
        checks.insert(0, missing)
    return (lambda shift: [rejection for check in checks for rejection in check(shift)]) if checks else None


def _missing_drivers(attempt: Attempt, drivers: list[str]) -> Iterator[DriverMissing]:
    cluster = attempt.cluster
    for name in drivers:
        driver = cluster.snapshot.get(CSIDriver, name)
        if driver and driver.spec.prevent_pod_scheduling_if_missing:
            absent = ~cluster.nodes.coded(("driver", name), partial(_entry, cluster, driver=name)).present
            rejection = DriverMissing(absent, name)
            if attempt.confirms_missing(CSINode, rejection.reason):
                yield rejection


def _entry(cluster: Cluster, node: Node, driver: str) -> NodeDriver | None:
    csi_node = cluster.snapshot.get(CSINode, node.modelled_on or node.name)
    return next(
        (each for each in (csi_node.spec.drivers if csi_node else None) or () if each.name == driver), None
    )


def _check(cluster: Cluster, driver: str, handles: list[str]) -> Filter:
    attachments, limit = Attachments.of(cluster, driver), attach_limits(cluster, driver)
    meter = Meter(attachments.per_pod)

    def check(shift: Shift) -> Iterator[VolumeLimit]:
        # Counting distinct volumes is slow, so first see whether counting every use already fits.
        doubtful = attachments.at_most(cluster) + shift.net(meter) + len(handles) > limit
        if doubtful.any():
            node_of = shift.placement() if shift else cluster.node_of
            distinct = partial(attachments.distinct, cluster, node_of)
            if shift:
                used = distinct(doubtful)
            else:
                used = cluster.remember(("attached", driver), lambda: distinct(cluster.nodes.everywhere()))
            new = len(handles) - attachments.in_use(handles, node_of, len(limit))
            yield VolumeLimit(doubtful & (new > 0) & (used + new > limit), driver, limit, used)

    return check


def attach_limits(cluster: Cluster, driver: str) -> Ints:
    def limits() -> Ints:
        column = cluster.nodes.coded(("limit", driver), lambda node: _limit(cluster, node, driver))
        return ints(column.values)[column.codes]

    return cluster.nodes.remember(("limits", driver), limits)


def _limit(cluster: Cluster, node: Node, driver: str) -> int:
    if (entry := _entry(cluster, node, driver)) and entry.allocatable.count is not None:
        return entry.allocatable.count
    resource = f"attachable-volumes-csi-{driver}"
    if cluster.release.reads_volume_limits_from_nodes and resource in node.status.allocatable:
        return amount(resource, node.status.allocatable[resource])
    return UNLIMITED


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    return Dependence.SAME_NODE if any(volume.attaches for volume in pod.spec.volumes) else Dependence.NONE


NODE_VOLUME_LIMITS = Plugin(node_volume_limits, _dependence)
