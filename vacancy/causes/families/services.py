"""Services with nothing ready behind them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from vacancy.causes.affected import AffectedWorkload, AffectedWorkloads
from vacancy.causes.families import nodes
from vacancy.causes.families.rollouts import RolloutStalled
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause, capital
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import LabelSelector
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import (
    SERVICE_NAME,
    DaemonSet,
    Deployment,
    EndpointSlice,
    Service,
    StatefulSet,
    Workload,
)
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Harm, Statement
from vacancy.simulate.members import group_by_workload


@dataclass(frozen=True)
class ServiceDown(Statement):
    subject: ObjectRef  # the workload, or the Service if its pods are bare
    ready: int = 0
    wanted: int = 0

    def words(self, voice: Voice) -> str:
        bare = self.subject.kind == "Service"
        share = f"no pod {voice.be()} ready" if bare else f"{self.ready:,} of {self.wanted:,} ready"
        return f"{voice.key(self.subject)} {voice.be()} down: {share}."


@dataclass(frozen=True)
class ServiceWithoutEndpoints(WorkloadCause):
    ready: int
    wanted: int
    pods: int | None  # None if they were not collected
    waiting: str  # its containers' commonest reason
    explained: bool  # a deeper cause says why

    code = "service-without-endpoints"
    role = Role.IMPACT
    nodes_help = False
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        share = f"{self.name(voice)} {voice.have()} {self.ready:,} of {self.wanted:,} pods ready"
        return f"{capital(self.clause(voice))}: {share}. {self.brief(voice)}".strip()

    def brief(self, voice: Voice) -> str:
        if self.explained:
            return ""
        if self.ready:
            return (
                f"{self.its(voice)} pods {voice.pick('are ready, so check', 'were ready, which points to')} "
                "the Service's ports."
            )
        if not self.pods:
            return (
                f"{self.its(voice)} pods were not collected."
                if self.pods is None
                else f"{self.it(voice)} {voice.have()} no pod."
            )
        return (
            f"{self.its(voice)} {'pod' if self.pods == 1 else 'pods'} {voice.be(self.pods)} placed but "
            f"{f'in {self.waiting}' if self.waiting else 'not ready'}: this {voice.be()} not about capacity."
        )

    def clause(self, voice: Voice) -> str:
        service = f"Service {self.subject.key}" if voice.shows(self.subject) else "a Service"
        return f"{service} {voice.have()} no ready endpoint"


def note_outages(workloads: AffectedWorkloads, excused: set[ObjectRef]) -> None:
    """`excused` workloads have their failure reported under a code of its own."""
    backends = ServiceBackends(workloads.state)
    for service in workloads.state.snapshot.all(Service):
        if service.spec.selector and service.spec.type != "ExternalName":
            for ref, pods in list(backends.starved(service).items())[:4]:
                if ref in workloads or ref not in excused:
                    _outage(workloads[ref], service, pods, listed=service.key in backends.slices)


class ServiceBackends:
    def __init__(self, state: ClusterState) -> None:
        self.state = state
        self.slices: defaultdict[str, list[EndpointSlice]] = defaultdict(list)
        for each in state.snapshot.all(EndpointSlice):
            self.slices[f"{each.namespace}/{each.labels.get(SERVICE_NAME)}"].append(each)

    @cached_property
    def _workloads(self) -> dict[tuple[str, str, str], list[Workload]]:
        index = defaultdict(list)
        for kind in (Deployment, StatefulSet, DaemonSet):
            for workload in self.state.snapshot.all(kind):
                for label in workload.spec.template.metadata.labels.items():
                    index[workload.namespace, *label].append(workload)
        return index

    def starved(self, service: Service) -> dict[ObjectRef, list[Pod]]:
        """If no endpoint is ready, each workload that should supply one, with its pods."""
        slices, labels = self.slices.get(service.key), service.spec.selector or {}
        if any(e.conditions.ready is not False for each in slices or () for e in each.endpoints or ()):
            return {}
        selector = LabelSelector(labels)
        shortlist = min(
            (self._workloads.get((service.namespace, *label), []) for label in labels.items()), key=len
        )
        workloads = [each for each in shortlist if selector.matches(each.spec.template.metadata.labels)]
        if not slices and any(each.ready for each in workloads):
            return {}
        pods = self.state.selected(selector, service.namespace)
        if not slices and not self._surely_empty(service, workloads, pods):
            return {}
        wanting: dict[ObjectRef, list[Pod]] = {each.ref: [] for each in workloads if each.wanted}
        groups = group_by_workload(pods, self.state.snapshot).items()
        return wanting | {
            ref: group for ref, group in groups if ref in wanting or _meant_to_serve(ref, group)
        }

    def _surely_empty(self, service: Service, workloads: Sequence[Workload], pods: Sequence[Pod]) -> bool:
        if any(
            pod.ready or (service.spec.publish_not_ready_addresses and pod.spec.node_name) for pod in pods
        ):
            return False
        # A manifest that was never applied has no status.
        running = any(each.status.observed_generation for each in workloads)
        return running or (bool(pods) and self.state.snapshot.knows(Pod, service.namespace))


def _outage(affected: AffectedWorkload, service: Service, pods: Sequence[Pod], listed: bool) -> None:
    workload = affected.state.workload(affected.ref)
    ready = sum(pod.ready for pod in pods) if pods or not workload else workload.ready
    wanted, seen = (
        workload.wanted if workload else len(pods),
        len(pods) if pods or affected.state.sees_all_pods else None,
    )
    _note_dead_nodes(affected, [pod for pod in pods if pod.spec.node_name])
    if affected.harm is not Harm.PASSING or not affected.unplaced:
        bare = affected.ref.kind == "Pod"
        affected.suffers(
            Harm.OUTAGE, ServiceDown(service.ref) if bare else ServiceDown(affected.ref, ready, wanted)
        )
    explained = bool(affected.findings)
    finding = Finding.of(
        ServiceWithoutEndpoints(
            service.ref, ready, wanted, seen, _waiting(pods), explained, workload=affected.ref
        ),
        _evidence(service, workload),
        because=[each for each in affected.impacts if each.code == RolloutStalled.code] or affected.findings,
        pods=affected.unplaced or [pod.key for pod in pods],
    )
    assumption = "Its endpoints, which were not collected, follow its pods."
    affected.impacts.insert(0, finding if listed else finding.assuming(assumption))
    affected.roots.add(service.ref)


def _note_dead_nodes(affected: AffectedWorkload, placed: Sequence[Pod]) -> None:
    hosts, known = (
        dict.fromkeys(pod.spec.node_name for pod in placed),
        {each.subject for each in affected.walk()},
    )
    dead = [
        each for name in hosts for each in nodes.failed(affected.state, name) if each.subject not in known
    ]
    conditions = filter(None, (pod.status.condition("Ready") for pod in placed))
    # The outage began when the last pod stopped being ready.
    last = max(filter(None, (each.last_transition_time for each in conditions)), default=None)
    affected.add(dead[:3], [last])


def _waiting(pods: Sequence[Pod]) -> str:
    statuses = (status for pod in pods for status in pod.status.container_statuses)
    reasons = Counter(status.state.waiting.reason for status in statuses if status.state.waiting)
    return reasons.most_common(1)[0][0] if reasons else ""


def _evidence(service: Service, workload: Workload | None) -> list[Evidence]:
    query = f"{SERVICE_NAME}={service.name}"
    check = kubectl("get", "endpointslices", "--selector", query, namespace=service.namespace)
    return [
        observe(service, "spec.selector", next(iter(service.spec.selector or ()))),
        Evidence(service.ref, "ready endpoints", "0", "inferred", check),
        *([observe(workload, "spec.replicas")] if workload and workload.spec.replicas else []),
    ]


def _meant_to_serve(ref: ObjectRef, pods: Sequence[Pod]) -> bool:
    return ref.qualified_kind not in ("CronJob", "Job") and not all(pod.terminating for pod in pods)
