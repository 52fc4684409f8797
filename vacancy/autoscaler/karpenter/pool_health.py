"""What keeps a Karpenter pool from launching anything useful, and which of its claims are on their way."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from vacancy.autoscaler.clock import spoken
from vacancy.autoscaler.events import AutoscalerEvents
from vacancy.autoscaler.interface import GrowthBlock
from vacancy.autoscaler.karpenter import causes
from vacancy.autoscaler.karpenter.clouds import cloud_of
from vacancy.autoscaler.karpenter.requirements import ANYTHING, CAPACITY_TYPE, Requirements
from vacancy.cluster.durations import older
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.karpenter import EC2NodeClass, NodeClaim, NodeClass, NodePool
from vacancy.cluster.meta import Condition, created
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts, amounts
from vacancy.cluster.snapshot import Snapshot
from vacancy.findings.cause import Cause
from vacancy.findings.finding import Finding

AnyClass = EC2NodeClass | NodeClass
# Each step of a claim's life, and how long it may take.
_DEADLINES = {
    "Launched": timedelta(minutes=5),
    "Registered": timedelta(minutes=15),
    "Initialized": timedelta(minutes=30),
}
_STILL_TRYING = ("", "AwaitingReconciliation", "AwaitingLaunch")


def class_of(pool: NodePool, snapshot: Snapshot) -> AnyClass | None:
    reference = pool.spec.template.spec.node_class_ref
    kind = cloud_of(reference).class_type
    return snapshot.get(kind, reference.name) if kind else None


def unusable(pool: NodePool, snapshot: Snapshot) -> Iterator[GrowthBlock]:
    """Karpenter skips these pools without a word on the pod."""
    reference, node_class = pool.spec.template.spec.node_class_ref, class_of(pool, snapshot)
    kind = cloud_of(reference).class_type
    if pool.terminating:
        yield _block(causes.PoolSkipped(pool.ref, "deleted"), observe(pool, "metadata.deletionTimestamp"))
    elif pool.spec.replicas is not None:
        yield _block(causes.PoolSkipped(pool.ref, "static"), observe(pool, "spec.replicas"))
    elif node_class is None and kind and snapshot.knows(kind):
        cause = causes.PoolSkipped(pool.ref, "no-class", f"{reference.kind} {reference.name}")
        yield _block(cause, observe(pool, "spec.template.spec.nodeClassRef.name"))
    elif node_class and (failed := _failed(node_class)):
        yield _block(causes.PoolNotReady(pool.ref, _said(failed), node_class.ref), _shown(node_class, failed))
    elif failed := _failed(pool):
        ours = failed.type == "ValidationSucceeded" or failed.reason in (
            "NodeClassNotFound",
            "NodeClassTerminating",
        )
        invalid = causes.PoolSkipped(pool.ref, "invalid", said=_said(failed))
        yield _block(invalid if ours else causes.PoolNotReady(pool.ref, _said(failed)), _shown(pool, failed))


def launch_failure(
    pool: NodePool,
    requirements: Requirements,
    claims: Sequence[NodeClaim],
    shortages: Sequence[Event],
    snapshot: Snapshot,
) -> GrowthBlock | None:
    """The most telling sign that the cloud is not delivering this pool's nodes."""
    succeeded = (claim.metadata.creation_timestamp for claim in claims if claim.status.holds("Ready"))
    last_success = max(filter(None, succeeded), default=None)
    for claim in claims:
        asked, step = claim.metadata.creation_timestamp, failed_step(claim, snapshot)
        if step and not (last_success and asked and last_success > asked + _DEADLINES["Registered"]):
            waited = "" if _refused(step) else spoken(_DEADLINES[step.type])
            return _block(
                causes.ClaimFailed(pool.ref, _said(step), claim.name, step.type, waited), _shown(claim, step)
            )
    for event in shortages:
        recovered = last_success and event.last_seen and last_success >= event.last_seen
        if event.involved_object.name.rpartition("-")[0] == pool.name and not recovered:
            said = event.message.partition("event: ")[2] or event.message
            spot_only = requirements.get(CAPACITY_TYPE, ANYTHING).choices == ["spot"]
            return _block(causes.NoCapacity(pool.ref, said[:600], spot_only), observe(event, "message"))
    if registration := failing_registration(pool):
        return _block(causes.NodesDoNotJoin(pool.ref, _said(registration)), _shown(pool, registration))
    return None


def failing_registration(pool: NodePool) -> Condition | None:
    condition = pool.status.condition("NodeRegistrationHealthy")
    return condition if condition and condition.status == "False" else None


def failed_step(claim: NodeClaim, snapshot: Snapshot) -> Condition | None:
    """Failure usually shows as Unknown, not False, so the reason and the claim's age decide."""
    step = (
        None if settled(claim) else next((each for each in _DEADLINES if not claim.status.holds(each)), None)
    )
    if step is None or (condition := claim.status.condition(step)) is None:
        return None
    overdue = older(claim.metadata.creation_timestamp, _DEADLINES[step], snapshot)
    return condition if overdue or _refused(condition) else None


def settled(claim: NodeClaim) -> bool:
    return claim.terminating or claim.status.holds("Ready") or claim.status.holds("Initialized")


class Shortfalls:
    """Nodes that turned out too small for what they were launched for."""

    def __init__(
        self, pool: NodePool, claims: Sequence[NodeClaim], events: AutoscalerEvents, snapshot: Snapshot
    ) -> None:
        self._pool, self._claims, self._events, self._snapshot = pool, claims, events, snapshot

    @cached_property
    def _short(self) -> list[tuple[NodeClaim, Node, str]]:
        return [
            (claim, node, resource)
            for claim in self._claims
            if claim.spec.resources.requests and (node := self._snapshot.get(Node, claim.status.node_name))
            for resource, size in amounts(claim.spec.resources.requests).items()
            # A device is absent, not short, until its plugin has started.
            if 0
            < amounts(node.status.allocatable).get(resource, 0)
            < size
            <= amounts(claim.status.allocatable).get(resource, 0)
        ]

    def against(self, pod: Pod, needs: Amounts) -> Finding | None:
        """If more than one was launched for this pod, which accounts for most of what each was to hold."""
        own = self._short and [
            (claim, node, resource)
            for claim, node, resource in self._short
            if created(claim) >= created(pod)
            and 2 * needs.get(resource, 0) > amounts(node.status.allocatable)[resource]
        ]
        if not own or (times := max(len(own), len(self._events.about(pod.ref, "Nominated")))) < 2:
            return None
        claim, node, resource = own[-1]
        sizes = (claim.status.allocatable, node.status.allocatable, claim.spec.resources.requests)
        expected, actual, needed = (amounts(each)[resource] for each in sizes)
        cause = causes.NodeSmallerThanExpected(
            self._pool.ref, node.instance_type, resource, expected, actual, needed, times
        )
        fields = (
            (claim, "status.allocatable"),
            (node, "status.allocatable"),
            (claim, "spec.resources.requests"),
        )
        return Finding.of(cause, (observe(item, path, resource) for item, path in fields))


def _refused(condition: Condition) -> bool:
    if condition.type == "Launched":
        return condition.reason not in _STILL_TRYING
    return condition.type == "Registered" and condition.status == "False"


def _failed(item: NodePool | AnyClass) -> Condition | None:
    """The most specific condition behind Ready, unless it holds. Older pools have none."""
    ready = item.status.condition("Ready")
    if ready is None or ready.status == "True":
        return None
    parts = (each for each in item.status.conditions if each.type not in ("Ready", "NodeRegistrationHealthy"))
    failed = [each for each in parts if each.status != "True"]
    return min(
        failed,
        key=lambda each: (each.status != "False", each.reason == "DependenciesNotReady"),
        default=ready,
    )


def _said(condition: Condition) -> str:
    reason = condition.reason or f"{condition.type}={condition.status}"
    return f"{reason}: {condition.message[:300]}" if condition.message else reason


def _shown(item: NodePool | NodeClaim | AnyClass, condition: Condition) -> Evidence:
    index = item.status.conditions.index(condition)
    return observe(item, "status.conditions", index, "reason" if condition.reason else "status")


def _block(cause: Cause, evidence: Evidence) -> GrowthBlock:
    return GrowthBlock(Finding.of(cause, [evidence]))
