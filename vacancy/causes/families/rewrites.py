"""What admission put into a pod that its template does not have."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.comparison import by_name, request_of, side_by_side
from vacancy.causes.families.nodes import NodesClosed, TaintNotTolerated
from vacancy.causes.families.requests import RequestOrigin, defaulted, requests_of, without
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.selector import NodeSelectorUnmet
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import WorkloadCause, capital
from vacancy.cluster.admission import MutatingWebhookConfiguration
from vacancy.cluster.node import Namespace
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.policy import RuntimeClass
from vacancy.cluster.quantity import describe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.selectors import equalities
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.simulate.mutations import mutated_fields, written_spec

_VPA_NOTE = "Pod resources updated by "
_LESSON = (
    "The scheduler sees the pod after admission, which can differ from every manifest that was reviewed."
)


@dataclass(frozen=True)
class RequestRewritten(RequestOrigin):
    written: int  # the whole pod's request, by its template; 0 if unknown
    admitted: int
    injected: bool  # the containers are not in the template
    webhooks: tuple[str, ...]  # those that could have done it

    code = "request-rewritten"
    rank = 9
    lead_in = "That request was in no manifest."
    advice = (Advice("bound-rewrite {workload}", "Bound what admission may add to {workload}", "no-relapse"),)
    lesson = _LESSON

    def summary(self, voice: Voice) -> str:
        how = f" by adding {self.named(voice)}" * self.injected
        raised = f"raised {self.name(voice)}'s request {self._change}"
        return f"{capital(self.author(voice))} {raised}{how}.{_suspects(self.webhooks)}"

    def brief(self, voice: Voice) -> str:
        whose = voice.pick("its", self.its(voice))
        return f"{capital(self.author(voice))} raised {whose} request {self._change}."

    def clause(self, voice: Voice) -> str:
        return f"{self.author(voice)} {voice.have()} raised its request {self._change}"

    @property
    def _change(self) -> str:
        return self.change(self.written or None, self.admitted)

    def author(self, voice: Voice) -> str:
        return "a mutating webhook or policy"


@dataclass(frozen=True)
class VpaRaisedRequest(RequestRewritten):
    """Its subject is the VerticalPodAutoscaler."""

    advice = (Advice("cap-vpa {workload}", "Set maxAllowed in the VPA of {workload}", "no-relapse"),)
    lesson = "A VPA knows nothing of node sizes. Without maxAllowed it can ask for more than any node has."

    def author(self, voice: Voice) -> str:
        return f"VPA {self.own(voice, self.subject.name)}"


def _suspects(webhooks: tuple[str, ...]) -> str:
    return f" Webhooks that see this pod: {listed(webhooks)}." if webhooks else ""


@rules.request_origin
def _rewritten(pending: PendingPod, resource: str, room: int) -> Iterator[Finding]:
    pod, needs = pending.pod, pending.verdict.requests[resource]
    note, template = pod.metadata.annotations.vpa_updates or "", written_spec(pod, pending.snapshot)
    by_vpa = note.startswith(_VPA_NOTE) and f"{resource} request" in note
    written = spec_requests(template).get(resource, 0) if template else 0
    own = by_name(template) if template else {}
    asked = {name: request_of(each, resource) for name, each in by_name(pod.spec).items()}
    raised = {name for name in asked if asked[name] > (request_of(own[name], resource) if name in own else 0)}
    raised -= set() if by_vpa else defaulted(pending, resource)
    if not (raised and (template or by_vpa)):
        return
    rest = spec_requests(without(pod.spec, raised)).get(resource, 0)
    rest += sum(request_of(own[name], resource) for name in raised & own.keys())
    if rest > room and rest * 2 > needs:
        return
    facts, evidence = (resource, tuple(sorted(raised)), written, needs), requests_of(pod, resource, raised)
    if by_vpa:
        vpa = ObjectRef.of(
            "VerticalPodAutoscaler", note.removeprefix(_VPA_NOTE).partition(":")[0], pod.namespace
        )
        cause: RequestRewritten = VpaRaisedRequest(vpa, *facts, False, (), workload=pending.workload)
        evidence.append(observe(pod, "metadata.annotations", "vpaUpdates"))
    else:
        cause = RequestRewritten(pending.workload, *facts, raised.isdisjoint(own), _webhooks(pending))
    evidence = evidence or [derived(pod.ref, f"{resource} request, whole pod", describe(resource, needs))]
    yield Finding.of(cause, evidence, comparison=side_by_side(pending, resource))


def _webhooks(pending: PendingPod) -> tuple[str, ...]:
    pod, namespace = pending.pod, pending.snapshot.get(Namespace, pending.pod.namespace)
    return tuple(
        hook.name
        for configuration in pending.snapshot.all(MutatingWebhookConfiguration)
        for hook in configuration.webhooks
        if hook.may_see(pod.labels, namespace)
    )[:10]


@dataclass(frozen=True)
class SelectorImposed(WorkloadCause):
    """Its subject is the Namespace or the RuntimeClass, or the workload if a webhook did it."""

    selector: tuple[str, ...]
    source: Literal["Namespace", "RuntimeClass", "webhook"]
    webhooks: tuple[str, ...] = ()

    code = "selector-imposed"
    role = Role.BLOCKER
    nodes_help = True
    rank = 10
    shared = True
    advice = (
        Advice("imposed-selector {subject}", "Check the node selector that {subject} gets", "pods-run"),
    )
    lesson = NodesClosed.lesson

    def summary(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}, which no template shows.{_suspects(self.webhooks)}"

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        author = (
            "a mutating webhook or policy"
            if self.source == "webhook"
            else f"{self.source} {self.subject.name}"
        )
        return (
            f"{author} {voice.pick('gives', 'gave')} {self.name(voice)} the selector {listed(self.selector)}"
        )


@rules.behind(NodeSelectorUnmet)
@rules.behind(InsufficientResource)
@rules.behind(TaintNotTolerated)
def _imposed(pending: PendingPod, blocker: Finding) -> Iterator[Finding]:
    """Beneath another blocker, only if the selector is all that keeps the pod from some node."""
    pod, snapshot = pending.pod, pending.snapshot
    unmet = blocker.code == NodeSelectorUnmet.code
    if not (unmet or (pending.confinement and pending.verdict.passing(SelectorMismatch).any())):
        return
    template, selector = written_spec(pod, snapshot), pod.spec.node_selector or {}
    added = dict(selector.items() - ((template and template.node_selector) or {}).items())
    namespace, runtime = (
        snapshot.get(Namespace, pod.namespace),
        snapshot.get(RuntimeClass, pod.spec.runtime_class_name or ""),
    )
    if namespace and (labels := _excluding(pending, added, namespace.node_selector)):
        cause = SelectorImposed(namespace.ref, labels, "Namespace", workload=pending.workload)
        yield Finding.of(cause, [observe(namespace, "metadata.annotations", namespace.selector_note[0])])
    elif runtime and (labels := _excluding(pending, added, runtime.scheduling.node_selector)):
        cause = SelectorImposed(runtime.ref, labels, "RuntimeClass", workload=pending.workload)
        yield Finding.of(cause, [observe(runtime, "scheduling.nodeSelector")])
    elif labels := _by_webhook(pending, added):
        cause = SelectorImposed(pending.workload, labels, "webhook", _webhooks(pending))
        finding = Finding.of(
            cause, [derived(pod.ref, "selector that its template lacks", listed(labels), "inferred")]
        )
        yield (
            finding
            if namespace
            else finding.assuming("Its namespace, which was not collected, did not add it.")
        )


def _excluding(pending: PendingPod, added: dict[str, str], source: dict[str, str]) -> tuple[str, ...]:
    """The labels that came from `source`, and that rule out some node."""
    nodes, wanted = pending.cluster.nodes, equalities(dict(sorted(added.items() & source.items())))
    return tuple(str(each) for each in wanted if not (len(nodes) and nodes.meeting(each).all()))


def _by_webhook(pending: PendingPod, added: dict[str, str]) -> tuple[str, ...]:
    fields, template = (
        mutated_fields(pending.pod, pending.snapshot),
        written_spec(pending.pod, pending.snapshot),
    )
    required = pending.pod.spec.affinity.node_affinity.required
    narrowed = "affinity" in fields and template and required != template.affinity.node_affinity.required
    labels = _excluding(pending, added, added) if "nodeSelector" in fields else ()
    return (*labels, *[str(required)] * bool(narrowed and not pending.pod.daemon))
