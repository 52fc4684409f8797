"""Kueue's waiting Workloads, each followed to its owner, its pods and its queues."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from vacancy.causes.state import ClusterState
from vacancy.cluster import kueue_messages
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.kueue import (
    QUEUE_LABEL,
    WORKLOAD_LABELS,
    ClusterQueue,
    KueueWorkload,
    KueueWorkloadSpec,
    LocalQueue,
    awaits_admission,
)
from vacancy.cluster.kueue_quota import FlavorQuota, QuotaTree
from vacancy.cluster.meta import Condition, Resource
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import owner_chain, workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.fit.shapes import Shape


@dataclass(eq=False)
class Queued:
    """A Workload that is not admitted."""

    workload: KueueWorkload
    index: "QueueIndex"
    pods: list[Pod] = field(default_factory=list)  # those that are gated
    seen: bool = True  # if not, `workload` only stands in for one that a gated pod lacks

    @cached_property
    def owner(self) -> ObjectRef:
        return self.index.owner(self.pods[0] if self.pods else self.workload)

    @property
    def local_ref(self) -> ObjectRef:
        return ObjectRef.of("LocalQueue", self.workload.spec.queue_name, self.workload.namespace)

    @property
    def local(self) -> LocalQueue | None:
        return self.index.snapshot.get(LocalQueue, self.local_ref.name, self.workload.namespace)

    @cached_property
    def stated_queue(self) -> str:
        """Its ClusterQueue's name, if anything in the snapshot gives it."""
        if admission := self.workload.status.admission:
            return admission.cluster_queue
        if self.local:
            return self.local.spec.cluster_queue
        said = self.said.queue if self.said.queue_kind == "ClusterQueue" else ""
        return said or self.index.routes.get(self.local_ref, "")

    @cached_property
    def queue(self) -> ClusterQueue | None:
        """Without its LocalQueue, a ClusterQueue of the same name or the only one is taken for it."""
        snapshot = self.index.snapshot
        if self.stated_queue:
            return snapshot.get(ClusterQueue, self.stated_queue)
        every = snapshot.all(ClusterQueue)
        return snapshot.get(ClusterQueue, self.local_ref.name) or (every[0] if len(every) == 1 else None)

    @property
    def line(self) -> ObjectRef:
        """The queue in which it takes its turn."""
        name = self.queue.name if self.queue else self.stated_queue
        return ObjectRef.of("ClusterQueue", name) if name else self.local_ref

    @cached_property
    def refusal(self) -> Condition | None:
        reserved = self.workload.status.condition("QuotaReserved")
        return reserved if reserved and reserved.status != "True" else None

    @property
    def message(self) -> str:
        return self.refusal.message if self.refusal else ""

    @property
    def said(self) -> kueue_messages.KueueMessage:
        return kueue_messages.parse(self.message)

    @property
    def since(self) -> datetime | None:
        changed = self.refusal.last_transition_time if self.refusal else None
        return changed or self.workload.metadata.creation_timestamp

    @cached_property
    def requests(self) -> Counter[str]:
        """In all. A gated pod speaks for a Workload that gives no pod sets."""
        totals = self.workload.requests() or map(self.index.state.cluster.pods.needs, self.pods)
        return sum(map(Counter[str], totals), Counter())

    @property
    def evidence(self) -> list[Evidence]:
        workload = self.workload
        found = [observe(pod, "spec.schedulingGates") for pod in self.pods[:1]]
        if not self.seen:
            return found
        if workload.spec.queue_name:
            found.append(observe(workload, "spec.queueName"))
        if self.refusal and self.refusal.message:
            at = workload.status.conditions.index(self.refusal)
            found.append(observe(workload, "status.conditions", at, "message"))
        return found or [derived(workload.ref, "queue", "none", "inferred")]


class QueueIndex:
    def __init__(self, state: ClusterState) -> None:
        self.state, self.snapshot = state, state.snapshot
        self.holders: defaultdict[str, list[KueueWorkload]] = defaultdict(list)  # by ClusterQueue
        self.routes: dict[ObjectRef, str] = {}  # from a LocalQueue to where its Workloads were admitted
        live = [each for each in self.snapshot.all(KueueWorkload) if not each.over]
        for each in live:
            if admission := each.status.admission:
                self.holders[admission.cluster_queue].append(each)
                local = ObjectRef.of("LocalQueue", each.spec.queue_name, each.namespace)
                self.routes[local] = admission.cluster_queue
        waiting = {each.ref: Queued(each, self) for each in live if not each.admitted}
        for pod, workload in self._gated(live):
            if workload is None:
                spec = KueueWorkloadSpec(pod.labels.get(QUEUE_LABEL, ""))
                stand_in = Queued(KueueWorkload("", pod.metadata, spec), self, seen=False)
                waiting.setdefault(self.owner(pod), stand_in).pods.append(pod)
            elif workload.ref in waiting:
                waiting[workload.ref].pods.append(pod)
        self.waiting = sorted(waiting.values(), key=lambda each: each.workload.order)
        self._quotas: dict[str, list[FlavorQuota]] = {}

    def without(self, shapes: Sequence[Shape]) -> list[Shape]:
        """The shapes, less the pods that wait in a queue."""
        gated = {pod.key for each in self.waiting for pod in each.pods}
        rest = ((shape, [pod for pod in shape.pods if pod.key not in gated]) for shape in shapes)
        return [replace(shape, pods=pods) for shape, pods in rest if pods] if gated else list(shapes)

    @property
    def suspended(self) -> set[ObjectRef]:
        """The workloads that have no pods until they are admitted."""
        return {each.owner for each in self.waiting if not each.pods}

    def _gated(self, live: list[KueueWorkload]) -> Iterator[tuple[Pod, KueueWorkload | None]]:
        gated = list(filter(awaits_admission, self.state.cluster.waiting()))
        owned = {
            owner.ref(each.namespace): each
            for each in (live if gated else ())
            for owner in each.metadata.owner_references
        }
        for pod in gated:
            names = (pod.labels.get(label, "") for label in WORKLOAD_LABELS)
            named = (self.snapshot.get(KueueWorkload, name, pod.namespace) for name in names)
            by_owner = map(owned.get, (pod.ref, *owner_chain(pod, self.snapshot)))
            yield pod, next(filter(None, (*named, *by_owner)), None)

    def owner(self, item: Resource) -> ObjectRef:
        """What people call the workload behind a pod or a Kueue Workload."""
        if isinstance(item, Pod):
            return workload_ref(item, self.snapshot)
        owner = item.controller or next(iter(item.metadata.owner_references), None)
        ref = owner.ref(item.namespace) if owner else item.ref
        if (found := self.snapshot.find(ref)) is None:
            return ref
        return self.owner(found) if isinstance(found, Pod) else [ref, *owner_chain(found, self.snapshot)][-1]

    @cached_property
    def tree(self) -> QuotaTree:
        return QuotaTree(self.snapshot, self.holders)

    def quotas(self, queue: ClusterQueue) -> list[FlavorQuota]:
        if queue.name not in self._quotas:
            self._quotas[queue.name] = list(self.tree.quotas(queue))
        return self._quotas[queue.name]

    @cached_property
    def weighed(self) -> set[tuple[ObjectRef, str]]:
        """Queues, each with a namespace whose Workloads it is seen to accept."""
        refused = {(each.line, each.workload.namespace) for each in self.waiting if each.said.pod_sets}
        return refused | {(ObjectRef.of("ClusterQueue", to), at.namespace) for at, to in self.routes.items()}

    @cached_property
    def accepted_requests(self) -> set[tuple[str, str]]:
        """Queues, each with a resource requested by a Workload that holds quota there or only lacks it."""
        accepted = [(queue, each) for queue, workloads in self.holders.items() for each in workloads]
        accepted += (
            (each.line.name, each.workload)
            for each in self.waiting
            if any(refusal.short for refusal in each.said.pod_sets)
        )
        return {(queue, name) for queue, each in accepted for total in each.requests() for name in total}
