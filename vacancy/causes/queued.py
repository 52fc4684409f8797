"""The workloads that Kueue has not admitted, whether they are suspended or their pods are gated."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from vacancy.causes.affected import AffectedWorkloads
from vacancy.causes.families import queue_faults as faults
from vacancy.causes.families import queues
from vacancy.causes.queue_checks import fault_of
from vacancy.causes.queue_index import Queued, QueueIndex
from vacancy.causes.queue_use import quota_use
from vacancy.causes.words import excerpt
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.kueue import ClusterQueue, Cohort, KueueWorkload, LocalQueue
from vacancy.cluster.meta import Resource
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import listed
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Harm

MOST_PLACES = 200  # in each queue
# A strict queue retries these for ever. It sets the others aside.
_BLOCKING = (faults.AboveQueueQuota, faults.ResourceNotCovered, faults.NoUsableFlavor)


def note_queued(workloads: AffectedWorkloads, index: QueueIndex) -> None:
    lines: defaultdict[ObjectRef, list[Queued]] = defaultdict(list)
    for queued in index.waiting:
        lines[queued.line].append(queued)
    for line in lines.values():
        for queued, finding in _Line(line).findings():
            _note(workloads, queued, finding)


def unseen(index: QueueIndex) -> Iterator[Gap]:
    borrows = any(each.queue and each.queue.parent for each in index.waiting)
    needed: list[type[Resource]] = [KueueWorkload, LocalQueue, ClusterQueue] if index.waiting else []
    needed += [Cohort] if borrows else []
    if kinds := [KINDS[kind.qualified_kind] for kind in needed if not index.snapshot.knows(kind)]:
        yield Gap(
            "queues-unseen",
            f"Not every {listed(each.kind for each in kinds)} of Kueue's was collected, "
            "so quotas and places in line may be incomplete.",
            f"{kubectl('get', ','.join(each.resource for each in kinds), '-A', '-o', 'json')} > queues.json",
        )


class _Line:
    """One queue's Workloads, in its order."""

    def __init__(self, waiting: Sequence[Queued]) -> None:
        self.waiting, first = waiting, waiting[0]
        self.queue, self.ref = first.queue, first.line
        self.use = quota_use(waiting)
        self.collected = first.index.snapshot.knows(KueueWorkload)
        self.ahead = 0
        self.blocker: Finding | None = None

    @cached_property
    def whole(self) -> bool:
        """Whether every Workload in the line was collected."""
        return bool(
            self.collected and self.queue and self.queue.status.pending_workloads <= len(self.waiting)
        )

    @cached_property
    def exact(self) -> bool:
        """Admission fair sharing orders a queue by past use, which no snapshot holds."""
        scope = self.queue.spec.admission_scope.admission_mode if self.queue else ""
        return self.whole and scope != "UsageBasedAdmissionFairSharing"

    @cached_property
    def unattended(self) -> bool:
        """Kueue writes a condition on a queue's first Workload at once, and no quota excuses the wait."""
        first = self.waiting[0]
        quotas = first.index.quotas(self.queue) if self.queue else ()
        short = any(
            each.available is not None and each.available < first.requests[each.resource] for each in quotas
        )
        return self.whole and not (short or any(each.workload.status.conditions for each in self.waiting))

    def findings(self) -> Iterator[tuple[Queued, Finding]]:
        for queued in self.waiting:
            yield queued, self._fault(queued) or self._checking(queued) or self.blocker or self._turn(queued)

    def _fault(self, queued: Queued) -> Finding | None:
        if (fault := fault_of(queued)) is None or not isinstance(fault.cause, _BLOCKING):
            return fault
        fault = fault.explained_by(*self.use) if isinstance(fault.cause, faults.AboveQueueQuota) else fault
        if self.queue and self.queue.strict and not self.blocker:
            cause = faults.QueueHeadBlocked(self.ref, "", queued.owner)
            self.blocker = Finding.of(cause, queued.evidence, "inferred", because=[fault])
        return fault

    def _checking(self, queued: Queued) -> Finding | None:
        """A check runs once quota is reserved. One that asks for a retry gives the quota back."""
        workload = queued.workload
        states = ("Pending", "Retry") if workload.reserves else ("Retry",)
        if not (checks := [each for each in workload.status.admission_checks if each.state in states]):
            return None
        names, message = tuple(each.name for each in checks), excerpt(checks[0].message)
        return Finding.of(
            queues.AwaitsAdmissionCheck(self.ref, names, message, workload=queued.owner), queued.evidence
        )

    def _turn(self, queued: Queued) -> Finding:
        if self.unattended or (self.collected and not queued.seen):
            return Finding.of(queues.QueueUnattended(self.ref, queued.seen), queued.evidence, "inferred")
        ahead = self.ahead if queued.seen else None
        self.ahead += 1
        cause: queues.QueueWait = queues.FurtherBackInQueue(self.ref, MOST_PLACES)
        if self.ahead <= MOST_PLACES:
            requests, message = tuple(sorted(queued.requests.items())), excerpt(queued.message)
            cause = queues.AwaitsQuota(
                self.ref,
                ahead,
                self.exact,
                requests,
                message,
                queued.local_ref,
                bool(queued.pods),
                workload=queued.owner,
            )
        return Finding.of(cause, queued.evidence, because=self.use)


def _note(workloads: AffectedWorkloads, queued: Queued, finding: Finding) -> None:
    affected, pods = workloads[queued.owner], [pod.key for pod in queued.pods]
    affected.add([finding.about(pods)], [queued.since])
    affected.unplaced += pods
    # Workloads that need the same fix are one problem.
    root = (finding.deeper[0] if isinstance(finding.cause, faults.QueueHeadBlocked) else finding).cause
    where = queued.line if isinstance(root, faults.WorkloadDeactivated) else root.subject
    affected.roots.add(ObjectRef(f"{where}#{root.code}"))
    if queued.owner.kind in ("Deployment", "StatefulSet"):
        affected.falls_short(len(affected.unplaced), "unplaced")
    else:
        affected.suffers(Harm.SHORT, queues.HeldInQueue(queued.owner, isinstance(root, faults.QueueFault)))
