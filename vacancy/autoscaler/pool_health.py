"""What keeps a Karpenter pool from launching anything, and which of its claims are on their way."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from vacancy.autoscaler.clock import older, spoken
from vacancy.autoscaler.results import Finding
from vacancy.autoscaler.supply import Block
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.karpenter import EC2NodeClass, NodeClaim, NodeClass, NodePool
from vacancy.cluster.meta import Condition
from vacancy.cluster.observe import observe
from vacancy.cluster.snapshot import Snapshot

CLOUD, NO_GROUP = "autoscaler-cloud-failure", "autoscaler-no-matching-group"
AnyClass = EC2NodeClass | NodeClass
CLASSES: dict[str, type[AnyClass]] = {"EC2NodeClass": EC2NodeClass, "NodeClass": NodeClass}

# Each step of a claim's life, how long it may take, and what it means if it does not come.
_STEPS = (
    ("Launched", timedelta(minutes=5), "could not be launched"),
    ("Registered", timedelta(minutes=15), "was launched but never joined the cluster"),
    ("Initialized", timedelta(minutes=30), "joined the cluster but never became usable"),
)
_STILL_TRYING = ("", "AwaitingReconciliation", "AwaitingLaunch")


def class_of(pool: NodePool, snapshot: Snapshot) -> AnyClass | None:
    reference = pool.spec.template.spec.node_class_ref
    return snapshot.get(CLASSES[reference.kind], reference.name) if reference.kind in CLASSES else None


def unusable(pool: NodePool, snapshot: Snapshot) -> Iterator[Block]:
    """Karpenter skips these pools without a word on the pod."""
    reference, node_class = pool.spec.template.spec.node_class_ref, class_of(pool, snapshot)
    if pool.terminating:
        yield _block(pool, NO_GROUP, "is being deleted", observe(pool, "metadata.deletionTimestamp"))
    elif pool.spec.replicas is not None:
        yield _block(
            pool, NO_GROUP, "is static, so it does not grow for pods", observe(pool, "spec.replicas")
        )
    elif node_class is None and reference.kind in CLASSES and snapshot.knows(CLASSES[reference.kind]):
        shown = observe(pool, "spec.template.spec.nodeClassRef.name")
        yield _block(pool, NO_GROUP, f"names {reference.kind} {reference.name}, which does not exist", shown)
    elif node_class and (failed := _failed(node_class)):
        words = f"is not ready, because of {reference.kind} {node_class.name}: {_said(failed)}"
        yield _block(pool, CLOUD, words, _shown(node_class, failed))
    elif failed := _failed(pool):
        ours = failed.type == "ValidationSucceeded" or failed.reason in (
            "NodeClassNotFound",
            "NodeClassTerminating",
        )
        yield _block(
            pool, NO_GROUP if ours else CLOUD, f"is not ready: {_said(failed)}", _shown(pool, failed)
        )


def launch_failure(
    pool: NodePool, claims: Sequence[NodeClaim], shortages: Sequence[Event], snapshot: Snapshot
) -> Block | None:
    """The most telling sign that the cloud is not delivering this pool's nodes."""
    succeeded = (claim.metadata.creation_timestamp for claim in claims if claim.status.holds("Ready"))
    last_success = max(filter(None, succeeded), default=None)
    for claim in claims:
        created, failure = claim.metadata.creation_timestamp, claim_failure(claim, snapshot)
        overtaken = last_success and created and last_success > created + _STEPS[1][1]
        if failure and not overtaken:
            return _block(pool, CLOUD, f"asked for {claim.name}, which {failure[0]}", failure[1])
    for event in shortages:
        recovered = last_success and event.last_seen and last_success >= event.last_seen
        if event.involved_object.name.rpartition("-")[0] == pool.name and not recovered:
            words = (
                f"found no capacity in the cloud: {event.message.partition('event: ')[2] or event.message}"
            )
            return _block(pool, CLOUD, words[:400], observe(event, "message"))
    if registration := failing_registration(pool):
        words = f"launches nodes that do not join the cluster: {_said(registration)}"
        return _block(pool, CLOUD, words, _shown(pool, registration))
    return None


def failing_registration(pool: NodePool) -> Condition | None:
    condition = pool.status.condition("NodeRegistrationHealthy")
    return condition if condition and condition.status == "False" else None


def claim_failure(claim: NodeClaim, snapshot: Snapshot) -> tuple[str, Evidence] | None:
    """Failure usually shows as Unknown, not False, so the reason and the claim's age decide."""
    if settled(claim):
        return None
    for step, deadline, meaning in _STEPS:
        if claim.status.holds(step):
            continue
        condition = claim.status.condition(step)
        if condition and _refused(condition):
            return f"{meaning}: {_said(condition)}", _shown(claim, condition)
        if condition and older(claim.metadata.creation_timestamp, deadline, snapshot):
            return f"{meaning} within {spoken(deadline)}: {_said(condition)}", _shown(claim, condition)
        break
    return None


def settled(claim: NodeClaim) -> bool:
    return claim.terminating or claim.status.holds("Ready") or claim.status.holds("Initialized")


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
    message = condition.message.rstrip(".")[:300]
    reason = condition.reason or f"{condition.type} is {condition.status}"
    return f"{reason} ({message})" if message else reason


def _shown(item: NodePool | NodeClaim | AnyClass, condition: Condition) -> Evidence:
    index = item.status.conditions.index(condition)
    return observe(item, "status.conditions", index, "reason" if condition.reason else "status")


def _block(pool: NodePool, code: str, words: str, evidence: Evidence) -> Block:
    brief = f"NodePool {pool.name} cannot launch nodes."
    return Block(
        Finding(
            code, f"NodePool {pool.name} {words.rstrip('.')}.", (evidence,), subject=pool.ref, brief=brief
        )
    )
