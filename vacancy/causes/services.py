"""Services with nothing ready behind them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from vacancy.causes import nodes
from vacancy.causes.case import Case, Cases, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import LabelSelector
from vacancy.cluster.workloads import DaemonSet, Deployment, EndpointSlice, Service, StatefulSet, Workload

_SERVICE_NAME = "kubernetes.io/service-name"


class Services:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._slices: defaultdict[str, list[EndpointSlice]] = defaultdict(list)
        for each in scene.snapshot.all(EndpointSlice):
            self._slices[f"{each.namespace}/{each.labels.get(_SERVICE_NAME)}"].append(each)

    def note_outages(self, cases: Cases, excused: set[str]) -> None:
        """`excused` workloads have their failure reported under a code of its own."""
        for service in self.scene.snapshot.all(Service):
            if service.spec.selector and service.spec.type != "ExternalName":
                for ref, pods in list(self._starved(service).items())[:4]:
                    if ref in cases or ref not in excused:
                        self._outage(cases[ref], service, pods)

    @cached_property
    def _workloads(self) -> dict[tuple[str, str, str], list[Workload]]:
        index = defaultdict(list)
        for kind in (Deployment, StatefulSet, DaemonSet):
            for workload in self.scene.snapshot.all(kind):
                for label in workload.spec.template.metadata.labels.items():
                    index[workload.namespace, *label].append(workload)
        return index

    def _starved(self, service: Service) -> dict[str, list[Pod]]:
        """If no endpoint is ready, each workload that should supply one, with its pods."""
        slices, labels = self._slices.get(service.key), service.spec.selector or {}
        if any(e.conditions.ready is not False for each in slices or () for e in each.endpoints or ()):
            return {}
        selector = LabelSelector(labels)
        shortlist = min(
            (self._workloads.get((service.namespace, *label), []) for label in labels.items()), key=len
        )
        workloads = [each for each in shortlist if selector.matches(each.spec.template.metadata.labels)]
        if not slices and any(each.ready for each in workloads):
            return {}
        pods = self.scene.selected(selector, service.namespace)
        if not slices and not self._surely_empty(service, workloads, pods):
            return {}
        wanting: dict[str, list[Pod]] = {each.ref: [] for each in workloads if each.wanted}
        groups = self.scene.by_workload(pods).items()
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
        return running or (bool(pods) and self.scene.snapshot.knows(Pod, service.namespace))

    def _outage(self, case: Case, service: Service, pods: Sequence[Pod]) -> None:
        workload, listed = self.scene.workload(case.workload), service.key in self._slices
        ready = sum(pod.ready for pod in pods) if pods or not workload else workload.ready
        share = f"{ready:,} of {workload.wanted if workload else len(pods):,}"
        self._note_dead_nodes(case, [pod for pod in pods if pod.spec.node_name])
        state = "" if case.findings else self._state(pods, ready)
        if case.harm is not Harm.PASSING or not case.unplaced:
            bare = case.workload.startswith("Pod/")
            headline = (
                f"{service.name} is down: no pod is ready."
                if bare
                else f"{case.name} is down: {share} ready."
            )
            case.suffers(Harm.OUTAGE, headline)
        summary = f"Service {service.key} has no ready endpoint: {case.name} has {share} pods ready. {state}"
        finding = Finding(
            "service-without-endpoints",
            service.ref,
            summary.strip(),
            _evidence(service, workload),
            brief=state,
            because=[each for each in case.impacts if each.code == "rollout-stalled"] or list(case.findings),
            basis="observed" if listed else "inferred",
            assumption="" if listed else "Its endpoints, which were not collected, follow its pods.",
            pods=list(case.unplaced) or [pod.key for pod in pods],
        )
        case.impacts.insert(0, finding)
        case.roots.add(service.ref)

    def _note_dead_nodes(self, case: Case, placed: Sequence[Pod]) -> None:
        hosts = dict.fromkeys(pod.spec.node_name for pod in placed)
        known = {each.subject for finding in case.findings for each in finding.walk()}
        dead = [
            each for name in hosts for each in nodes.failed(self.scene, name) if each.subject not in known
        ]
        conditions = filter(None, (pod.status.condition("Ready") for pod in placed))
        # The outage began when the last pod stopped being ready.
        last = max(filter(None, (each.last_transition_time for each in conditions)), default=None)
        case.add(dead[:3], [last])

    def _state(self, pods: Sequence[Pod], ready: int) -> str:
        """Why there is no endpoint, when no rule about capacity says."""
        if ready:
            return "Its pods are ready, so check the Service's ports."
        if not pods:
            return "It has no pod." if self.scene.sees_all_pods else "Its pods were not collected."
        statuses = (status for pod in pods for status in pod.status.container_statuses)
        reasons = Counter(status.state.waiting.reason for status in statuses if status.state.waiting)
        state = f"in {reasons.most_common(1)[0][0]}" if reasons else "not ready"
        they = "Its pod is" if len(pods) == 1 else "Its pods are"
        return f"{they} placed but {state}: this is not about capacity."


def _evidence(service: Service, workload: Workload | None) -> list[Evidence]:
    query = f"{_SERVICE_NAME}={service.name}"
    check = kubectl("get", "endpointslices", "--selector", query, namespace=service.namespace)
    return [
        observe(service, "spec.selector", next(iter(service.spec.selector or ()))),
        Evidence(service.ref, "ready endpoints", "0", "inferred", check),
        *([observe(workload, "spec.replicas")] if workload and workload.spec.replicas else []),
    ]


def _meant_to_serve(ref: str, pods: Sequence[Pod]) -> bool:
    return not ref.startswith("Job/") and not all(pod.terminating for pod in pods)
