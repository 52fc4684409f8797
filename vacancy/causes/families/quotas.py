"""Pods that were never created, because a ResourceQuota refused them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from vacancy.causes import rules
from vacancy.causes.families.requests import LimitRangeDefault, defaults_for
from vacancy.causes.families.typos import slips_in
from vacancy.causes.missing import MissingPods
from vacancy.causes.words import WorkloadCause, cannot, capital, excerpt, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import observe
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import amount, exact
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice, Material, Setting, alert
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.simulate.quotas import Excess, Quotas, charges, covers, resource_of, unstated

# Of several entries that are exceeded, the first.
_FIGURE = r"=(\d{1,19}(?:[numkMGTP]|[KMGTP]i)?)\b\S*"
_EXCEEDED = re.compile(rf"requested: ([^=\s]+){_FIGURE}, used: [^=\s]+{_FIGURE}, limited: [^=\s]+{_FIGURE}")
# Later releases name the containers: "must specify limits.cpu for: app; limits.memory for: app".
_UNSPECIFIED = re.compile(r"must specify (.*)")
_ENTRY = re.compile(r"(?<![\w.-])((?:limits\.|requests\.)?(?:cpu|memory))(?![\w.-])")
_SCOPE = re.compile(r"\{(\w+) \w+ \[([^\]]*)\]")


def _quota_alert(_: Setting) -> Material:
    expression = (
        'kube_resourcequota{type="used"} / ignoring (type) (kube_resourcequota{type="hard"} > 0) > 0.9'
    )
    return alert("QuotaNearlyUsed", expression, "15m", "{{ $labels.namespace }} has used most of its quota.")


@dataclass(frozen=True)
class QuotaExceeded(WorkloadCause):
    """Its subject is the quota, or the workload if the refusal names none."""

    pods: int
    entry: str = ""  # such as "requests.cpu"; without `hard`, one that a pod must set and does not
    used: str = ""
    hard: str = ""
    wanted: str = ""
    injected: bool = False  # the template does not account for this, so admission must add a container

    code = "quota-exceeded"
    role = Role.BLOCKER
    nodes_help = False
    rank = 17
    shared = True
    advice = (
        Advice(
            "size-quota {subject}",
            "Size quota {subject} for peak replicas and a rollout's surge",
            "no-relapse",
        ),
        Advice("alert-quota", "Alert when a quota is nearly used", material=_quota_alert),
    )
    lesson = (
        "A quota stops pods before they exist, so nothing is Pending and alerts on Pending pods stay "
        "quiet. A rollout needs quota for its surge as well."
    )

    @property
    def counts_pods(self) -> bool:
        """False where the quota refuses a claim, a Job or a ReplicaSet that has to come first."""
        other = self.entry.startswith("count/") or self.entry.endswith((".storage", "persistentvolumeclaims"))
        return self.entry == "count/pods" or not other

    def summary(self, voice: Voice) -> str:
        return (
            f"{count(self.pods, 'pod') if self.pods else 'Pods'} of {self.name(voice)} "
            f"{cannot(voice)} be created: {self._refusal(voice)}. "
            f"{self._origin(voice)}More nodes would not {voice.pick('help', 'have helped')}."
        )

    def brief(self, voice: Voice) -> str:
        return f"{f'Quota {self.subject.name}' if self._named(voice) else 'A quota'} {self._reason(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"pods of {self.name(voice)} {cannot(voice)} be created, since {self._refusal(voice)}"

    def _origin(self, voice: Voice) -> str:
        own = voice.pick("asks", "asked") + " for less" if self.hard else voice.pick("sets", "set") + " them"
        adds = voice.pick("adds", "added")
        return f"Its template {own}, so a webhook probably {adds} a container. " if self.injected else ""

    def _named(self, voice: Voice) -> bool:
        return self.subject != self.workload and voice.shows(self.subject)

    def _refusal(self, voice: Voice) -> str:
        return (
            f"{f'ResourceQuota {self.subject.key}' if self._named(voice) else 'a quota'} "
            f"{self._reason(voice)}"
        )

    def _reason(self, voice: Voice) -> str:
        if self.hard:
            what = "another pod" if self.counts_pods else "one more"
            more = f"and {what} {need(voice)} {self.wanted}" if self.wanted else f"too much for {what}"
            return f"{voice.have()} {self.used} of {self.hard} {self.entry} in use, {more}"
        if self.entry:
            return f"{voice.pick('admits', 'admitted')} only pods whose containers all set {self.entry}"
        return f"{voice.pick('refuses', 'refused')} them"


@dataclass(frozen=True)
class QuotaRequired(QuotaExceeded):
    """The API server admits such pods only where a quota covers them. Its subject is the namespace."""

    scope: str = ""  # such as "PriorityClass"; without one, `entry` is what no quota covers
    priority_class: str = ""

    def brief(self, voice: Voice) -> str:
        return f"{capital(self._refusal(voice))}."

    def _refusal(self, voice: Voice) -> str:
        what = f"priority class {self.priority_class}" if self.priority_class else self.scope or self.entry
        return (
            f"namespace {self.subject.name} {voice.have()} no ResourceQuota for {what}, "
            f"and this cluster {voice.pick('requires', 'required')} one"
        )


@rules.never_created
def _refused(missing: MissingPods) -> list[Finding]:
    return [
        each.explained_by(*(slips_in(missing) or _defaulted(each.cause, missing)))
        for each in _standing(missing)
    ]


def _defaulted(cause: Cause, missing: MissingPods) -> Iterator[Finding]:
    """A LimitRange default that makes most of the request that the quota has no room for."""
    if not (isinstance(cause, QuotaExceeded) and cause.hard):
        return
    resource, spec = cause.entry.removeprefix("requests."), missing.controller.spec.template.spec
    names = tuple(sorted(c.name for _, _, c in spec.indexed() if resource not in container_requests(c)))
    stated, whole = (spec_requests(each).get(resource, 0) for each in (spec, missing.pod.spec))
    defaults = defaults_for(missing.snapshot, missing.workload.namespace, resource)
    for source, index, given in islice(defaults, 1) if names and whole >= 2 * stated else ():
        origin = LimitRangeDefault(source.ref, resource, names, given, None, whole, workload=missing.workload)
        yield Finding.of(origin, [observe(source, "spec.limits", index, "defaultRequest", resource)])


def _standing(missing: MissingPods) -> list[Finding]:
    """A message can outlast a raised quota, and an event expires while the quota still refuses."""
    namespace, snapshot, recorded = missing.workload.namespace, missing.snapshot, list(_recorded(missing))
    if not snapshot.within(ResourceQuota, namespace):
        return [] if snapshot.knows(ResourceQuota, namespace) else recorded
    excesses = Quotas(snapshot).excesses(missing.pod)
    if recorded:
        return recorded if excesses or not _lifted(recorded[0].cause, missing) else []
    return [_simulated(missing, excesses[0])] if excesses and missing.unrecorded else []


def _lifted(cause: Cause, missing: MissingPods) -> bool:
    """Whether the entry that the message blames now has room for what was refused."""
    quota = missing.snapshot.find(cause.subject)
    if not (isinstance(quota, ResourceQuota) and isinstance(cause, QuotaExceeded) and cause.hard):
        return False
    hard = quota.spec.hard.get(cause.entry)
    return hard is None or exact(quota.status.used.get(cause.entry, 0)) + exact(cause.wanted) <= exact(hard)


def _recorded(missing: MissingPods) -> Iterator[Finding]:
    if not (parts := missing.refused_by("quota")):
        return
    subject = ObjectRef.of("ResourceQuota", parts[0], missing.workload.namespace)
    entry = used = hard = wanted = ""
    if found := _EXCEEDED.search(parts[1]):
        entry, wanted, used, hard = found.groups()
    elif found := _UNSPECIFIED.search(parts[1]):
        entry = listed(_ENTRY.findall(found[1]))
    quota = missing.snapshot.find(subject)
    facts = (entry, used, hard, wanted, _injected(entry, wanted, missing))
    cause = QuotaExceeded(subject, missing.number, *facts, workload=missing.workload)
    usage = _usage(quota, entry) if isinstance(quota, ResourceQuota) else []
    yield Finding.of(cause, [*missing.recorded, *usage])


def _injected(entry: str, wanted: str, missing: MissingPods) -> bool:
    spec = missing.pod.spec
    if not (spec.containers and entry.endswith(("cpu", "memory"))):
        return False
    if not wanted:
        return not any(unstated(spec, each) for each in _ENTRY.findall(entry))
    # A default from a LimitRange that was not collected would add to it too.
    return not unstated(spec, entry) and charges(spec).get(entry, 0) < amount(resource_of(entry), wanted)


@rules.never_created
def _uncovered(missing: MissingPods) -> Iterator[Finding]:
    namespace, spec = missing.workload.namespace, missing.controller.spec.template.spec
    for wanted in missing.refused_by("quota-scope"):
        scope, values = found.groups() if (found := _SCOPE.search(wanted)) else ("", "")
        quotas = missing.snapshot.within(ResourceQuota, namespace)
        if not any(scope in _scopes(quota) and covers(quota, spec) for quota in quotas):
            name = spec.priority_class_name or listed((values or "").split(), word="or")
            cause = QuotaRequired(
                ObjectRef.of("Namespace", namespace),
                missing.number,
                "" if scope else excerpt(wanted),
                scope=scope,
                priority_class=name if scope == "PriorityClass" else "",
                workload=missing.workload,
            )
            yield Finding.of(cause, missing.recorded)


def _scopes(quota: ResourceQuota) -> set[str]:
    return {*quota.spec.scopes, *(each.scope_name for each in quota.spec.scope_selector.match_expressions)}


def _simulated(missing: MissingPods, excess: Excess) -> Finding:
    quota, entry = excess.quota, excess.entry
    used, hard = (
        str(quota.status.used.get(entry, 0)),
        "" if excess.needed is None else str(quota.spec.hard[entry]),
    )
    cause = QuotaExceeded(quota.ref, missing.number, entry, used, hard, workload=missing.workload)
    return Finding.of(cause, _usage(quota, entry), "simulated")


def _usage(quota: ResourceQuota, entry: str) -> list[Evidence]:
    fields = {"spec.hard": quota.spec.hard, "status.used": quota.status.used}
    return [observe(quota, field, entry) for field, entries in fields.items() if entry in entries]
