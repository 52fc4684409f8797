"""A ClusterQueue's quota, and who has it."""

from collections import Counter
from collections.abc import Sequence

from vacancy.causes.families.queues import QueueQuotaUse
from vacancy.causes.queue_index import Queued, QueueIndex
from vacancy.cluster.kueue import ClusterQueue
from vacancy.cluster.kueue_quota import FlavorQuota, reserved_by
from vacancy.cluster.observe import derived
from vacancy.cluster.quantity import figure
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.finding import Comparison, Finding

MOST_HOLDERS, MOST_ROWS = 5, 40
_COLUMNS = ["Flavor", "Resource", "Quota", "In use", "Borrowed", "Available now", "At most"]


def quota_use(waiting: Sequence[Queued]) -> list[Finding]:
    """For the Workloads of one queue. Nothing if that was not collected."""
    queue, index = waiting[0].queue, waiting[0].index
    if queue is None or not (quotas := index.quotas(queue)):
        return []
    resource = _scarcest(waiting, quotas)
    scarce, holders = tuple(q for q in quotas if q.resource == resource), _holders(index, queue, resource)
    cause = QueueQuotaUse(
        queue.ref,
        scarce,
        queue.parent,
        tuple(holders.most_common(MOST_HOLDERS)),
        len(holders),
        tuple(_borrowers(index, queue, scarce).most_common(MOST_HOLDERS)),
        max(len(waiting), queue.status.pending_workloads),
    )
    evidence = [
        derived(
            queue.ref, f"quota of {resource} in flavor {q.flavor}", figure(resource, q.nominal), "inferred"
        )
        for q in scarce[:4]
    ]
    table = Comparison(_COLUMNS, [_row(each) for each in quotas[:MOST_ROWS]])
    finding = Finding.of(cause, evidence, comparison=table)
    if all(each.stated_queue for each in waiting):
        return [finding]
    return [finding.assuming("The LocalQueue, which was not collected, points to this ClusterQueue.")]


def _scarcest(waiting: Sequence[Queued], quotas: Sequence[FlavorQuota]) -> str:
    """The resource that Kueue most often says is short, or else the fullest that anyone asks for."""
    said = Counter(name for each in waiting for refusal in each.said.pod_sets for _, name in refusal.short)
    asked = waiting[0].requests

    def pressure(quota: FlavorQuota) -> tuple[int, float]:
        return said[quota.resource], ((quota.used or 0) + asked[quota.resource]) / max(1, quota.nominal)

    return max([each for each in quotas if asked[each.resource]] or quotas, key=pressure).resource


def _holders(index: QueueIndex, queue: ClusterQueue, resource: str) -> Counter[ObjectRef]:
    held = Counter[ObjectRef]()
    for workload in index.holders.get(queue.name, ()):
        reserved = reserved_by(workload).items()
        held[index.owner(workload)] += sum(value for (_, name), value in reserved if name == resource)
    return +held


def _borrowers(index: QueueIndex, queue: ClusterQueue, scarce: Sequence[FlavorQuota]) -> Counter[str]:
    keys, root = {(each.flavor, each.resource) for each in scarce}, index.tree.root(queue)
    others = index.snapshot.all(ClusterQueue) if queue.parent else ()
    borrowed = {
        other.name: sum(q.borrowed or 0 for q in index.quotas(other) if (q.flavor, q.resource) in keys)
        for other in others
        if other is not queue and index.tree.root(other) == root
    }
    return +Counter(borrowed)


def _row(quota: FlavorQuota) -> list[str]:
    values = (quota.nominal, quota.used, quota.borrowed, quota.available, quota.ceiling)
    return [
        quota.flavor,
        quota.resource,
        *("unknown" if v is None else figure(quota.resource, v) for v in values),
    ]
