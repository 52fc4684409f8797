"""The state of every workload, from one pass over the pods."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.quantity import CPU, MEBIBYTE, MEMORY, Amounts
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload
from vacancy.fit.cluster import Cluster
from vacancy.timeline.digest import Template, Transition, WorkloadState

MOST_REVISIONS = 4

_when = attrgetter("at")


class Census:
    def __init__(self, cluster: Cluster) -> None:
        self.snapshot = cluster.snapshot
        # Simulations append their own pods to the table.
        self.pods = cluster.pods.items[: sum(not pod.finished for pod in self.snapshot.all(Pod))]
        self.sizes = (cluster.pods.requests(CPU) + cluster.pods.requests(MEMORY) // (4 * MEBIBYTE)).tolist()
        self.rows: defaultdict[str, list[int]] = defaultdict(list)
        self.owners: dict[tuple[str, str], str] = {}  # a pod's namespace and controller -> its workload
        self.replica_sets: defaultdict[str, list[ReplicaSet]] = defaultdict(list)
        self.hosts: dict[str, int] = {}
        self._requests: dict[bytes, Amounts] = {}
        for replica_set in self.snapshot.all(ReplicaSet):
            owner = replica_set.controller
            ref = f"{owner.kind}/{replica_set.namespace}/{owner.name}" if owner else replica_set.ref
            self.owners[replica_set.namespace, replica_set.name] = ref
            self.replica_sets[ref].append(replica_set)
        for row, pod in enumerate(self.pods):
            self.rows[self._workload(pod)].append(row)

    def _workload(self, pod: Pod) -> str:
        owner = pod.controller
        if owner is None or owner.kind == "Node":
            return pod.ref
        key = pod.metadata.namespace, owner.name
        if key not in self.owners:
            self.owners[key] = workload_ref(pod, self.snapshot)
        return self.owners[key]

    def workload_behind(self, ref: str) -> str:
        """The workload of a pod or ReplicaSet, even one that is gone. Anything else stands for itself."""
        kind, _, key = ref.partition("/")
        namespace, _, name = key.rpartition("/")
        if kind == "Pod" and ref not in self.rows:
            if found := self.owners.get((namespace, name.rpartition("-")[0])):
                return found
            pod = self.snapshot.get(Pod, name, namespace)
            return workload_ref(pod, self.snapshot) if pod else ref
        return self.owners.get((namespace, name), ref) if kind == "ReplicaSet" else ref

    def selected_labels(self) -> set[str]:
        return {key for rows in self.rows.values() for key in _selected(self.pods[rows[-1]].spec)}

    def states(self) -> dict[str, WorkloadState]:
        states = {ref: self._from_pods(rows) for ref, rows in self.rows.items()}
        for kind in (Deployment, StatefulSet, DaemonSet, Job):
            for workload in self.snapshot.all(kind):
                if workload.wanted or kind is not Job:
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

    def _templates(self, workload: Workload) -> list[Template]:
        history = sorted(self.replica_sets.get(workload.ref, ()), key=attrgetter("revision"))
        if history and history[-1].revision:
            return [self._template(replica_set, dated=True) for replica_set in history[-MOST_REVISIONS:]]
        return [self._template(workload, dated=False)]

    def _template(self, workload: Workload, dated: bool) -> Template:
        spec = workload.spec.template.spec
        sizes = fingerprint([[c.resources for c in part] for part in (spec.containers, spec.init_containers)])
        if sizes not in self._requests:
            self._requests[sizes] = spec_requests(spec)
        return Template(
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
    if required := spec.affinity.node_affinity.required:
        yield from (rule.key for term in required.node_selector_terms for rule in term.match_expressions)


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
