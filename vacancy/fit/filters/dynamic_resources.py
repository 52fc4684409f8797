"""DynamicResources: a pod's device claims, and the extended resources that device classes serve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vacancy.cluster.devices import DeviceClass, ResourceClaim, ResourceSlice
from vacancy.cluster.evidence import Gap
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import NodeSelector
from vacancy.cluster.wording import count
from vacancy.fit.arrays import Ints, Mask, combined
from vacancy.fit.attempt import Attempt, Filter, fixed
from vacancy.fit.cluster import Cluster
from vacancy.fit.devices.allocator import Allocatable, AllocationFault
from vacancy.fit.devices.census import census
from vacancy.fit.devices.claims import ClaimFault, PodClaim, UnusableClaim, claims_of, device_quota
from vacancy.fit.devices.demand import DeviceDemand, RequestOption
from vacancy.fit.devices.faults import fault_message
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Abort, Rejection

BETA = Gap(
    "dynamic-resources",
    "Device claims are simulated only as Kubernetes 1.34 and later write them, "
    "so a pod that has them may fit fewer nodes than shown.",
)
UNDECIDED = Gap(
    "devices-undecided",
    "A device selector is beyond what Vacancy evaluates, or the search for devices passed its limit, "
    "so a pod with device claims may fit fewer nodes than shown.",
)
UNMODELLED = Gap(
    "devices-unmodelled", "No node in the snapshot shows which devices a new node would publish."
)
QUOTA = Gap("device-quota", "A ResourceQuota limits its devices or claims, which is not simulated.")
FAULT_WORDS: dict[ClaimFault, str] = {
    "missing": "does not exist",
    "not-created": "has not been made into a claim for the pod yet",
    "deleting": "is being deleted",
    "foreign": "belongs to another pod",
}


@dataclass(eq=False)
class DeviceClaimUnusable(Rejection):
    """PreEnqueue holds the pod, so the scheduler records nothing."""

    claim: ObjectRef
    fault: ClaimFault

    code = "device-claim-missing"
    reason = ""
    depends_on_pods = False

    @property
    def label(self) -> str:
        return f"{self.claim.kind} {self.claim.name} {FAULT_WORDS[self.fault]}"


@dataclass(eq=False)
class UnknownDeviceClass(Rejection):
    source: ObjectRef
    request: str
    device_class: str

    code = "device-class-missing"
    depends_on_pods = False

    @property
    def reason(self) -> str:
        return f"request {self.request}: device class {self.device_class} does not exist"

    @property
    def label(self) -> str:
        return f"DeviceClass {self.device_class} does not exist"


@dataclass(eq=False)
class CannotAllocate(Rejection):
    claims: Sequence[PodClaim]
    demand: DeviceDemand
    cluster: Cluster
    invalid_pool: bool

    code = "insufficient-devices"
    label = "No suitable devices free"

    @property
    def reason(self) -> str:
        return (
            "invalid resource pools were encountered" if self.invalid_pool else "cannot allocate all claims"
        )

    @cached_property
    def _counts(self) -> dict[int, tuple[Ints, Ints]]:
        """For each option, the devices on each node that match it, and those of them that it could have."""
        inventory, nodes = self.cluster.devices.inventory, self.cluster.nodes
        found = {id(option): census(option, self.cluster) for option in self.demand.options}
        return {
            key: (inventory.per_node(nodes, each.matching), inventory.per_node(nodes, each.free))
            for key, each in found.items()
        }

    def shortfall(self, option: RequestOption) -> Ints:
        """How many more devices each node would need for this option alone."""
        matching, free = self._counts[id(option)]
        needs = np.maximum(matching, 1) if option.spec.wants_all else option.spec.count
        return np.maximum(needs - free, 0)

    def met(self, options: Sequence[RequestOption]) -> Mask:
        """The nodes that have enough free for one request, were it the only one."""
        return np.asarray(np.any([self.shortfall(each) == 0 for each in options], axis=0))

    @cached_property
    def each_met(self) -> Mask:
        return np.asarray(np.all([self.met(options) for options in self.demand.requests], axis=0))

    @cached_property
    def suited(self) -> Mask:
        """The nodes that have enough matching devices for each request, whoever holds them."""
        suited = self.cluster.nodes.everywhere()
        for options in self.demand.requests:
            least = ((each, 1 if each.spec.wants_all else each.spec.count) for each in options)
            suited &= np.any([self._counts[id(each)][0] >= number for each, number in least], axis=0)
        return suited

    def explain(self, node: int) -> str:
        for options in self.demand.requests:
            if all(self.shortfall(option)[node] for option in options):
                return ", or ".join(self._short(option, node) for option in options)
        if constraints := self.demand.constraints:
            first = constraints[0][1]
            which = "the same" if first.match_attribute else "distinct"
            return f"has no set of free devices with {which} {first.attribute}"
        return "has enough free devices for each request, but not for all of them together"

    def _short(self, option: RequestOption, node: int) -> str:
        matching, free = (int(each[node]) for each in self._counts[id(option)])
        noun = f"{option.spec.device_class_name} device"
        needs = f"needs every {noun}" if option.spec.wants_all else f"needs {count(option.spec.count, noun)}"
        return f"{needs}, {free} of {matching} free" if matching else f"{needs}, and none here matches"

    def nearest(self) -> int:
        short = sum(
            np.min([self.shortfall(each) for each in options], axis=0) for options in self.demand.requests
        )
        matching = sum(matching for matching, _ in self._counts.values())
        return int(np.lexsort((np.negative(matching), np.asarray(short), ~self.suited, ~self.nodes))[0])

    def variants(self) -> Ints:
        return combined(self.nodes, *(each for counts in self._counts.values() for each in counts))


@dataclass(eq=False)
class AllocationError(Abort):
    claims: Sequence[PodClaim]
    demand: DeviceDemand
    cluster: Cluster

    code = "device-request-error"
    reason = 'running "DynamicResources" filter plugin'
    label = "Device request fails"

    def fault(self, node: int) -> AllocationFault:
        fault = self.cluster.devices.search(self.demand, self.cluster.nodes, node)[1].fault
        assert fault, "nodes that share a search share its error"
        return fault

    def error(self, node: int) -> str:
        return fault_message(self.fault(node), self.claims, self.cluster)


@dataclass(eq=False)
class ClaimElsewhere(Rejection):
    claim: ObjectRef
    node_selector: NodeSelector
    users: frozenset[int]  # the other pods that it is reserved for

    code = "device-claim-elsewhere"
    reason = "resourceclaim not available on the node"

    @property
    def label(self) -> str:
        return f"Devices of {self.claim.name} are elsewhere"

    def explain(self, node: int) -> str:
        return f"claim {self.claim.name} is already allocated, to devices that need {self.node_selector}"


def wants_devices(pod: Pod, cluster: Cluster) -> bool:
    return bool(pod.spec.resource_claims or cluster.devices.extended_needs(pod))


def refused_device_claims(attempt: Attempt) -> list[DeviceClaimUnusable | UnknownDeviceClass]:
    """PreEnqueue's refusals, then PreFilter's."""
    if not attempt.pod.spec.resource_claims or not _readable(attempt):
        return []
    cluster, claims = attempt.cluster, list(claims_of(attempt.pod, attempt.cluster.snapshot))
    everywhere = cluster.nodes.everywhere()
    refusals: list[DeviceClaimUnusable | UnknownDeviceClass] = []
    for each in claims:
        if isinstance(each, UnusableClaim):
            if each.fault != "missing" or cluster.snapshot.knows(each.kind, attempt.pod.namespace):
                refusals.append(DeviceClaimUnusable(everywhere, each.ref, each.fault))
            else:
                attempt.lacks(each.kind)
    usable = (each for each in claims if isinstance(each, PodClaim))
    for claim in (each for each in usable if not cluster.devices.holdings.allocation(each.key)):
        unknown = _unknown_classes(claim, cluster)
        refusals += [each for each in unknown if attempt.confirms_missing(DeviceClass, each.reason)]
    return refusals


def _unknown_classes(claim: PodClaim, cluster: Cluster) -> Iterator[UnknownDeviceClass]:
    for request in claim.devices.requests:
        for option in request.options:
            if not cluster.snapshot.get(DeviceClass, name := option.device_class_name):
                yield UnknownDeviceClass(cluster.nodes.everywhere(), claim.source, request.path(option), name)


def _readable(attempt: Attempt) -> bool:
    """Not with the beta API, nor for a snapshot that was stored without the sources of pods' claims."""
    entries, cluster = attempt.pod.spec.resource_claims, attempt.cluster
    claims = (each for each in claims_of(attempt.pod, cluster.snapshot) if isinstance(each, PodClaim))
    readable = (
        cluster.release.has_dynamic_resources
        and all(each.resource_claim_name or each.resource_claim_template_name for each in entries)
        and all(request.options for claim in claims for request in claim.devices.requests)
    )
    if not readable:
        attempt.doubts(BETA)
    return readable


def dynamic_resources(attempt: Attempt) -> Filter | None:
    """Preemption frees no device: a victim's claim stays allocated in the scheduler's dry run."""
    pod, cluster = attempt.pod, attempt.cluster
    if not wants_devices(pod, cluster) or not _readable(attempt):
        return None
    claims = [each for each in claims_of(pod, cluster.snapshot) if isinstance(each, PodClaim)]
    is_new = not pod.spec.node_name and any(not each.key for each in claims)
    if is_new and device_quota(pod, cluster.snapshot):
        attempt.doubts(QUOTA)
    rejections = [
        rejection
        for among, waiting in cluster.devices.unallocated(pod, claims, cluster.nodes)
        for rejection in _allocation(attempt, waiting, among)
    ]
    return fixed([*rejections, *_elsewhere(attempt, claims)])


def _allocation(attempt: Attempt, claims: list[PodClaim], among: Mask) -> Iterator[Rejection]:
    cluster, snapshot = attempt.cluster, attempt.cluster.snapshot
    if any(any(_unknown_classes(claim, cluster)) for claim in claims):
        return
    for kind in (ResourceSlice, ResourceClaim):
        if not snapshot.knows(kind):
            attempt.lacks(kind)
    if not (snapshot.all(ResourceSlice) or snapshot.knows(ResourceSlice)):
        return
    demand = cluster.devices.demand([claim.devices for claim in claims], cluster.nodes)
    for answer, nodes in cluster.devices.allocatable(demand, cluster.nodes).items():
        nodes = nodes & among
        if answer is Allocatable.ERROR:
            yield AllocationError(nodes, claims, demand, cluster)
        elif answer is Allocatable.UNKNOWN:
            if (nodes & cluster.nodes.present).any():
                attempt.doubts(UNDECIDED)
        elif answer is not Allocatable.YES:
            yield CannotAllocate(nodes, claims, demand, cluster, answer is Allocatable.INVALID_POOL)
            if (nodes & _unmodelled(cluster)).any():
                attempt.doubts(UNMODELLED)


def _unmodelled(cluster: Cluster) -> Mask:
    def unmodelled(node: Node) -> bool | None:
        return not (node.modelled_on or cluster.snapshot.get(Node, node.name)) or None

    return cluster.nodes.coded("unmodelled", unmodelled).present


def _elsewhere(attempt: Attempt, claims: list[PodClaim]) -> Iterator[Rejection]:
    cluster = attempt.cluster
    for claim in claims:
        allocation = cluster.devices.holdings.allocation(claim.key)
        if allocation and allocation.node_selector:
            pods = cluster.pods.items
            others = frozenset(row for row in allocation.users if row < 0 or pods[row] is not attempt.pod)
            ref = ObjectRef.of("ResourceClaim", claim.key)
            yield ClaimElsewhere(
                ~cluster.nodes.selected(allocation.node_selector), ref, allocation.node_selector, others
            )


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    if not wants_devices(pod, cluster):
        return Dependence.NONE
    shares_claim = any(each.resource_claim_name for each in pod.spec.resource_claims)
    return (
        Dependence.OTHER_NODES
        if shares_claim or cluster.devices.inventory.networked
        else Dependence.SAME_NODE
    )


DYNAMIC_RESOURCES = Plugin(dynamic_resources, _dependence)
