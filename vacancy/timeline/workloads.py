"""The state of every workload, from one pass over the pods."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from vacancy.cluster.events import Event
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import HorizontalPodAutoscaler
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, Amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.selectors import terms_of
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload
from vacancy.fit.cluster import Cluster
from vacancy.simulate.members import by_workload
from vacancy.timeline.digest import TemplateState, Transition, WorkloadState

MOST_REVISIONS = 4

_when = attrgetter("at")


class WorkloadIndex:
    def __init__(self, cluster: Cluster) -> None:
        self.snapshot = cluster.snapshot
        # Simulations append their own pods to the table.
        self.pods = cluster.pods.items[: sum(not pod.finished for pod in self.snapshot.all(Pod))]
        self.sizes = (cluster.pods.requests(CPU) + cluster.pods.requests(MEMORY) // (4 * MEBIBYTE)).tolist()
        rows = {
            ref: [row for row in rows if row < len(self.pods)] for ref, rows in by_workload(cluster)().items()
        }
        self.rows = {ref: own for ref, own in rows.items() if own}
        self.replica_sets: defaultdict[ObjectRef, list[ReplicaSet]] = defaultdict(list)
        self.hosts: dict[str, int] = {}
        self._requests: dict[bytes, Amounts] = {}
        for replica_set in self.snapshot.all(ReplicaSet):
            self.replica_sets[replica_set.controller_ref or replica_set.ref].append(replica_set)

    def workload_behind(self, event: Event) -> ObjectRef:
        """The workload of a pod or ReplicaSet, even a pod that is gone. Most else stands for itself."""
        ref = event.about
        match self.snapshot.find(ref):
            case Pod() as pod:
                return workload_ref(pod, self.snapshot)
            case ReplicaSet() as replica_set:
                return replica_set.controller_ref or ref
            case HorizontalPodAutoscaler() as scaler if event.reason == "SuccessfulRescale":
                return scaler.spec.scale_target_ref.ref(scaler.namespace)
        # A controller names its pods after itself.
        return (
            self._owners.get((ref.namespace, ref.name.rpartition("-")[0]), ref) if ref.kind == "Pod" else ref
        )

    @cached_property
    def _owners(self) -> dict[tuple[str, str], ObjectRef]:
        """Each workload, by the namespace and name of whatever creates its pods."""
        direct = {(ref.namespace, ref.name): ref for ref in self.rows if ref.kind != "Pod"}
        return direct | {
            (each.namespace, each.name): ref for ref, owned in self.replica_sets.items() for each in owned
        }

    def selected_labels(self) -> set[str]:
        return {key for rows in self.rows.values() for key in _selected(self.pods[rows[-1]].spec)}

    def states(self) -> dict[ObjectRef, WorkloadState]:
        states = {ref: self._from_pods(rows) for ref, rows in self.rows.items()}
        for kind in (Deployment, Rollout, StatefulSet, DaemonSet, Job):
            for workload in self.snapshot.all(kind):
                if (workload.wanted or kind is not Job) and not workload.from_events:
                    state = states.setdefault(
                        workload.ref, WorkloadState(ready=self._claimed_ready(workload))
                    )
                    state.created, state.wanted = workload.metadata.creation_timestamp, workload.wanted
                    state.templates = self._templates(workload)
        return states

    def _claimed_ready(self, workload: Workload) -> int:
        """For a workload with no pod in the snapshot."""
        return 0 if self.snapshot.knows(Pod, workload.namespace) else workload.ready

    def _from_pods(self, rows: list[int]) -> WorkloadState:
        pods = [self.pods[row] for row in rows]
        ready, unready, waiting = _by_readiness(pods)
        names = [pod.spec.node_name for pod in pods]
        came_up = _transitions(ready, "Ready")
        return WorkloadState(
            wanted=sum(pod.metadata.deletion_timestamp is None for pod in pods),
            ready=len(ready),
            unplaced=len(waiting),
            size=sum(self.sizes[row] for row in rows),
            hosts=sorted({self.hosts.setdefault(name, len(self.hosts)) for name in names if name}),
            first_ready=min(came_up, key=_when, default=None),
            last_ready=max(came_up, key=_when, default=None),
            waiting=min(_transitions(waiting, "PodScheduled"), key=_when, default=None),
            unready=min(_transitions(unready, "Ready"), key=_when, default=None),
        )

    def _templates(self, workload: Workload) -> list[TemplateState]:
        history = sorted(self.replica_sets.get(workload.ref, ()), key=attrgetter("revision"))
        if history and history[-1].revision:
            return [self._template(replica_set, dated=True) for replica_set in history[-MOST_REVISIONS:]]
        return [self._template(workload, dated=False)]

    def _template(self, workload: Workload, dated: bool) -> TemplateState:
        spec = workload.spec.template.spec
        sizes = fingerprint([[c.resources for c in part] for part in (spec.containers, spec.init_containers)])
        if sizes not in self._requests:
            self._requests[sizes] = spec_requests(spec)
        return TemplateState(
            created=workload.metadata.creation_timestamp if dated else None,
            revision=workload.revision,
            requests=self._requests[sizes],
            unsized=sum(not (c.resources.requests or c.resources.limits) for c in spec.containers),
            images=[container.image for container in spec.containers],
            rules={name: zlib.crc32(fingerprint(rule)) for name, rule in _rules(spec).items() if rule},
        )


def _by_readiness(pods: list[Pod]) -> tuple[list[Pod], list[Pod], list[Pod]]:
    ready, unready, waiting = [], [], []
    for pod in pods:
        if pod.ready:
            ready.append(pod)
        elif pod.spec.node_name:
            unready.append(pod)
        elif not pod.terminating:
            waiting.append(pod)
    return ready, unready, waiting


def _transitions(pods: Sequence[Pod], kind: str) -> list[Transition]:
    found = []
    for pod in pods:
        condition = pod.status.condition(kind)
        at = condition.last_transition_time if condition else pod.metadata.creation_timestamp
        if at:
            found.append(Transition(at, pod.metadata.name))
    return found


def _selected(spec: PodSpec) -> Iterator[str]:
    yield from spec.node_selector or ()
    yield from (
        rule.key for term in terms_of(spec.affinity.node_affinity.required) for rule in term.match_expressions
    )


def _rules(spec: PodSpec) -> dict[str, object]:
    return {
        "node selector": sorted((spec.node_selector or {}).items()),
        "node affinity": spec.affinity.node_affinity.required,
        "pod affinity": spec.affinity.pod_affinity.required,
        "pod anti-affinity": spec.affinity.pod_anti_affinity.required,
        "tolerations": spec.tolerations,
        "spread constraints": spec.topology_spread_constraints,
        "priority class": spec.priority_class_name,
        "scheduler": spec.scheduler_name,
    }
