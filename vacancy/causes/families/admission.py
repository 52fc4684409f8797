"""Pods that are never created, because the API server refuses them. Webhooks that cannot be called and
quotas have modules of their own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from vacancy.causes import rules
from vacancy.causes.families.refused import Refused
from vacancy.causes.families.typos import slips_in
from vacancy.causes.families.webhooks import webhooks_covering
from vacancy.causes.missing import MissingPods
from vacancy.causes.webhook_index import configuration_of
from vacancy.causes.words import capital, does_not, excerpt, need, quoted
from vacancy.cluster.autoscaling import ServiceAccount
from vacancy.cluster.container import Container
from vacancy.cluster.node import Namespace
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.policy import LimitRange, PriorityClass, RuntimeClass
from vacancy.cluster.quantity import milli
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding
from vacancy.simulate.admission import pod_resources
from vacancy.simulate.limit_ranges import Scope, broken_bounds, limit_items

Denier = Literal["webhook", "policy", "scc"]
Referenced = Literal["ServiceAccount", "PriorityClass", "RuntimeClass"]
_VIOLATION = re.compile(r"(?:^|, )([^(),]+?) \(([^()]*)\)")
_TIMED_OUT = re.compile("request did not complete within|context deadline exceeded")
_DRY_RUN = Advice(
    "dry-run-pods {workload}",
    "Before each release of {workload}, create one of its pods with --dry-run=server",
    "pods-run",
)
_LATE = (
    "Admission judges pods, not their controllers. A release can be accepted, and every pod of it refused, "
    "with nothing Pending."
)


@dataclass(frozen=True)
class AdmissionDenied(Refused):
    """Its subject is the webhook's configuration or the policy; for OpenShift's constraints, the workload."""

    by: Denier
    denier: str
    reason: str

    code = "admission-denied"
    advice = (_DRY_RUN,)
    lesson = _LATE

    def clause(self, voice: Voice) -> str:
        if self.by == "scc":
            return f"no security context constraint {voice.pick('admits', 'admitted')} {self.its_pods(voice)}"
        kind = "admission webhook" if self.by == "webhook" else "ValidatingAdmissionPolicy"
        return f"{kind} {self.denier} {voice.pick('denies', 'denied')} {self.its_pods(voice)}"

    def detail(self, voice: Voice) -> str:
        return voice.quote(self.reason, " Its reason: ")


@rules.never_created
def _denied(missing: MissingPods) -> Iterator[Finding]:
    for by in get_args(Denier):
        if parts := missing.refused_by(by):
            name, reason = parts
            subject = missing.workload if by == "scc" else ObjectRef.of("ValidatingAdmissionPolicy", name)
            if by == "webhook":
                configured = configuration_of(name, missing.snapshot)
                subject = configured[0].ref if configured else ObjectRef.of("Webhook", name)
            cause = AdmissionDenied(
                subject, missing.number, by, name, quoted(reason), workload=missing.workload
            )
            yield Finding.of(cause, missing.recorded)


@dataclass(frozen=True)
class PodSecurityViolated(Refused):
    """Its subject is the namespace."""

    level: str
    violations: tuple[tuple[str, str], ...]  # each rule, with what the API server says must change

    code = "pod-security"
    advice = (
        _DRY_RUN,
        Advice("warn-pod-security {subject}", "Label namespace {subject} to warn at the level it enforces"),
    )
    lesson = _LATE

    def clause(self, voice: Voice) -> str:
        broken = listed((rule for rule, _ in self.violations), most=5)
        return (
            f"namespace {self.subject.name} {voice.pick('enforces', 'enforced')} Pod Security level "
            f"{self.level}, which {self.its_pods(voice)} {voice.pick('break', 'broke')}"
            f"{broken and f': {broken}'}"
        )

    def detail(self, voice: Voice) -> str:
        return "".join(voice.quote(excerpt(how), " ") for _, how in self.violations[:4])


@rules.never_created
def _insecure(missing: MissingPods) -> Iterator[Finding]:
    subject = ObjectRef.of("Namespace", missing.workload.namespace)
    namespace = missing.snapshot.get(Namespace, subject.name)
    enforced = namespace.pod_security if namespace else ""
    if parts := missing.refused_by("pod-security"):
        level, violations = parts[0].partition(":")[0], tuple(_VIOLATION.findall(parts[1]))
        lifted = enforced == "privileged" or (enforced, level) == ("baseline", "restricted")
        cause = PodSecurityViolated(
            subject, missing.number, level, violations, workload=missing.workload, lifted=lifted
        )
        yield Finding.of(cause, missing.recorded)
    elif namespace and missing.unrecorded and enforced in ("baseline", "restricted"):
        violations = tuple((rule, "") for rule in _host_access(missing))
        if violations:
            cause = PodSecurityViolated(
                subject, missing.number, enforced, violations, workload=missing.workload
            )
            label = observe(namespace, "metadata.labels", "pod-security.kubernetes.io/enforce")
            yield Finding.of(cause, [label]).assuming("The API server does not exempt these pods.")


def _host_access(missing: MissingPods) -> list[str]:
    """The only rules that a snapshot can check, as it keeps no security context."""
    spec = missing.controller.spec.template.spec
    uses = {
        "host namespaces": spec.host_network,
        "hostPath volumes": any(each.host_path is not None for each in spec.volumes),
        "hostPort": any(port.host_port for each in spec.all_containers for port in each.ports),
    }
    return [rule for rule, used in uses.items() if used]


@dataclass(frozen=True)
class ReferenceMissing(Refused):
    """Its subject is the ServiceAccount, PriorityClass or RuntimeClass."""

    code = "reference-missing"
    advice = (
        Advice("ship-with {subject}", "Deploy {subject} before the workloads that name it", "pods-run"),
    )
    lesson = _LATE

    def clause(self, voice: Voice) -> str:
        name = self.own(voice, self.subject.key)
        named = f"{self.its_pods(voice)} {voice.pick('name', 'named')} {self.subject.kind} {name}"
        return f"{named}, which {'did not' if self.lifted else does_not(voice)} exist"


@rules.never_created
def _dangling(missing: MissingPods) -> Iterator[Finding]:
    for kind in get_args(Referenced):
        recorded = missing.refused_by(kind)
        if name := recorded[0] if recorded else missing.unrecorded and _checkable(missing, kind):
            subject = ObjectRef.of(kind, name, missing.workload.namespace if kind == "ServiceAccount" else "")
            exists = missing.snapshot.find(subject) is not None
            if recorded or not exists:
                cause = ReferenceMissing(subject, missing.number, workload=missing.workload, lifted=exists)
                field = f"spec.template.spec.{kind[0].lower()}{kind[1:]}Name"
                yield Finding.of(cause, missing.recorded or [observe(missing.controller, field)])


def _checkable(missing: MissingPods, kind: Referenced) -> str:
    """The name in the template, if the snapshot lists that kind in full."""
    spec, snapshot = missing.controller.spec.template.spec, missing.snapshot
    if kind == "ServiceAccount":
        # People often collect one account alone, such as an autoscaler's. Every namespace has a default.
        whole = snapshot.get(ServiceAccount, "default", missing.workload.namespace)
        return spec.service_account_name if whole else ""
    if kind == "PriorityClass":
        return (
            spec.priority_class_name
            if snapshot.knows(PriorityClass) and missing.pod.spec.priority is None
            else ""
        )
    return (spec.runtime_class_name or "") if snapshot.knows(RuntimeClass) else ""


@dataclass(frozen=True)
class OutOfBounds(Refused):
    """Its subject is the LimitRange, or the workload if that was not collected."""

    rule: str = ""  # "min", "max", "maxLimitRequestRatio", or "default" for a limit below the request
    resource: str = ""
    bound: str = ""
    container: str = ""  # "" for a bound on the whole pod
    request: str = ""
    limit: str = ""
    message: str = ""  # without a rule, the refusal

    code = "limitrange-bounds"
    advice = (_DRY_RUN,)
    lesson = _LATE

    def clause(self, voice: Voice) -> str:
        if not self.rule:
            return f"a LimitRange {voice.pick('refuses', 'refused')} {self.its_pods(voice)}"
        source = f"LimitRange {voice.key(self.subject)}"
        who = f"container {self.own(voice, self.container)}" if self.container else "the pod"
        bound, asks = f"{self.bound} {self.resource}", f"{who} {voice.pick('requests', 'requested')}"
        limit = f"{who} {voice.have()} {f'a limit of {self.limit}' if self.limit else 'no limit'}"
        allows, sets = voice.pick("allows", "allowed"), voice.pick("sets", "set")
        return {
            "min": f"{source} {need(voice)} at least {bound}, and {asks} {self.request or 'none'}",
            "max": f"{source} {allows} at most {bound}, and {limit}",
            "default": f"{source} {sets} a default limit of {bound}, and {asks} {self.request}",
        }.get(
            self.rule,
            f"{source} {allows} a {self.resource} limit of {self.bound} times the request, "
            f"and {limit} for a request of {self.request or 'none'}",
        )

    def detail(self, voice: Voice) -> str:
        return voice.quote(self.message, " The API server: ")


@rules.never_created
def _out_of_bounds(missing: MissingPods) -> Iterator[Finding]:
    recorded = missing.refused_by("limit-range")
    causes = list(_bounds(missing))[:4] if recorded or missing.unrecorded else []
    for cause in causes:
        bound = derived(cause.subject, f"{cause.rule} {cause.resource}", cause.bound)
        finding = Finding.of(cause, [*missing.recorded, bound], "observed" if recorded else "simulated")
        yield finding.explained_by(*slips_in(missing))
    if recorded and not causes:
        # The bounds are unknown, or are those of a claim, or of a container that a webhook adds.
        ranges = missing.snapshot.within(LimitRange, missing.workload.namespace)
        subject = ranges[0].ref if len(ranges) == 1 else missing.workload
        cause = OutOfBounds(subject, missing.number, message=excerpt(recorded[0]), workload=missing.workload)
        yield Finding.of(cause, missing.recorded)


def _bounds(missing: MissingPods) -> Iterator[OutOfBounds]:
    snapshot, namespace = missing.snapshot, missing.workload.namespace
    if not (snapshot.within(LimitRange, namespace) and missing.controller.spec.template.spec.containers):
        return
    spec = missing.pod.spec
    parts: list[tuple[Scope, Container]] = [("Container", each) for each in spec.all_containers]
    for scope, part in (*parts, ("Pod", Container(resources=pod_resources(spec)))):
        own = part.resources
        broken: list[tuple[LimitRange, str, str, object]] = [*broken_bounds(snapshot, namespace, scope, own)]
        broken += [
            (source, "default", name, limit)
            for source, item in limit_items(snapshot, namespace, scope)
            for name, limit in item.default.items()
            if milli(own.requests.get(name, 0)) > milli(limit) and own.limits.get(name) == limit
        ]
        for source, rule, name, bound in broken:
            figures = (str(own.requests.get(name, "")), str(own.limits.get(name, "")))
            facts = (rule, name, str(bound), part.name, *figures)
            yield OutOfBounds(source.ref, missing.number, *facts, workload=missing.workload)


@dataclass(frozen=True)
class CreationRefused(Refused):
    message: str
    webhooks: tuple[str, ...] = ()  # if the request timed out, those that it went through

    code = "creation-refused"
    advice = (_DRY_RUN,)
    lesson = _LATE

    def clause(self, voice: Voice) -> str:
        return f"the API server {voice.pick('refuses', 'refused')} {self.its_pods(voice)}"

    def brief(self, voice: Voice) -> str:
        suspects = listed(self.webhooks, word="or")
        hint = f" A webhook that hangs can do this: {suspects}." if suspects else ""
        return f"{capital(self.clause(voice))}{voice.quote(self.message)}.{hint}"


@rules.never_created
def _unrecognised(missing: MissingPods) -> Iterator[Finding]:
    for message in missing.refused_by("other"):
        hooks = webhooks_covering(missing)[:4] if _TIMED_OUT.search(message) else []
        cause = CreationRefused(missing.workload, missing.number, excerpt(message), tuple(hooks))
        yield Finding.of(cause, missing.recorded)
