"""A waiting pod whose template has since been corrected, and which its controller will not replace."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.families.affinity import PodAffinityUnmet, PodAntiAffinityUnmet
from vacancy.causes.families.claims import ClaimMissing
from vacancy.causes.families.nodes import TaintNotTolerated
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.families.schedulers import SchedulerMissing
from vacancy.causes.families.selector import NodeSelectorUnmet
from vacancy.causes.families.spread import TopologySpreadUnmet
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.revisions import revision_of
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_of
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod, PodSpec, PodTemplate
from vacancy.cluster.quantity import describe, figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import REVISION_HASH, CronJob, DaemonSet, StatefulSet
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.simulate.admission import pod_from
from vacancy.simulate.mutations import written_spec


@dataclass(frozen=True)
class PodOutdated(WorkloadCause):
    pod: ObjectRef
    lowered: tuple[tuple[str, int, int], ...]  # a resource, with the pod's request and the template's
    changed: str  # else the rule that differs

    code = "pod-outdated"
    role = Role.BLOCKER
    nodes_help = False
    rank = 8
    advice = (
        Advice(
            "replace-stale {workload}", "Have deployments of {workload} replace its stuck pods", "pods-run"
        ),
    )
    lesson = "Correcting a template does not always replace the pods that were made from the faulty one."

    def summary(self, voice: Voice) -> str:
        rule = {
            "StatefulSet": "A StatefulSet does not replace a pod that has never been ready.",
            "CronJob": "A Job keeps the template with which it was created.",
        }.get(self.subject.kind, "Its update strategy leaves the pod until someone deletes it.")
        return f"{self.clause(voice)}: {self._difference(voice)}. {rule}"

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} pod {voice.be()} out of date: {self._difference(voice)}."

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)}'s pod {self.own(voice, self.pod.name)} {voice.be()} from an earlier template"
        )

    def _difference(self, voice: Voice) -> str:
        if not self.lowered:
            return f"the template's {self.changed} {voice.have()} changed since"
        old = listed(describe(name, before) for name, before, _ in self.lowered)
        new = listed(figure(name, after) for name, _, after in self.lowered)
        return f"it {voice.pick('requests', 'requested')} {old}, and the template only {new}"


@rules.behind(InsufficientResource)
@rules.behind(NodeSelectorUnmet)
@rules.behind(TaintNotTolerated)
@rules.behind(PodAffinityUnmet)
@rules.behind(PodAntiAffinityUnmet)
@rules.behind(TopologySpreadUnmet)
@rules.behind(ClaimMissing)
@rules.behind(SchedulerMissing)
def _outdated(pending: PendingPod, blocker: Finding) -> Iterator[Finding]:
    if not (found := _newer_template(pending)):
        return
    pod, (template, evidence) = pending.pod, found
    fresh = pod_from(template, pod.namespace, pod.name, pending.snapshot).spec
    before, after = pending.verdict.requests, spec_requests(fresh)
    short = (blocker.cause.resources or before) if blocker.code == InsufficientResource.code else ()
    lowered = tuple((n, before[n], after.get(n, 0)) for n in short if after.get(n, 0) < before.get(n, 0))
    changed = _changed(blocker, pod, fresh)
    if lowered or changed:
        finding = Finding.of(PodOutdated(pending.workload, pod.ref, lowered, changed), evidence)
        proven = evidence[0].basis == "observed" or pending.owner.kind == "CronJob"
        yield finding if proven else finding.assuming("No webhook made the pod differ from its template.")


def outdated_image(pod: Pod, container: str, state: ClusterState) -> Iterator[Finding]:
    """For a placed pod whose container fails with an image that its StatefulSet no longer names."""
    owner = workload_of(pod, state.snapshot)
    if not (isinstance(owner, StatefulSet) and owner.status.update_revision and revision_of(pod)):
        return
    old, new = (
        [each.image for _, _, each in spec.indexed() if each.name == container]
        for spec in (pod.spec, owner.spec.template.spec)
    )
    ordinal = pod.name.rpartition("-")[2]
    kept = ordinal.isdecimal() and int(ordinal) < owner.spec.update_strategy.rolling_update.partition
    if old != new and owner.status.update_revision != revision_of(pod) and not kept:
        label = observe(pod, "metadata.labels", "controller-revision-hash")
        cause = PodOutdated(owner.ref, pod.ref, (), "image")
        yield Finding.of(cause, [label, observe(owner, "status.updateRevision")], pods=[pod.key])


def _newer_template(pending: PendingPod) -> tuple[PodTemplate, list[Evidence]] | None:
    pod, owner = pending.pod, pending.snapshot.find(pending.owner)
    differs = [derived(pending.owner, "pod template", f"not that of {pod.name}", "inferred")]
    match owner:
        case StatefulSet() if owner.status.update_revision not in ("", revision_of(pod)) and revision_of(pod):
            label = observe(pod, "metadata.labels", REVISION_HASH)
            return owner.spec.template, [label, observe(owner, "status.updateRevision")]
        # kubectl describe prints no revision.
        case StatefulSet() if not owner.status.update_revision and not pod.metadata.annotations.vpa_updates:
            return owner.spec.template, differs
        case DaemonSet() if owner.spec.update_strategy.type == "OnDelete":
            return None if written_spec(pod, pending.snapshot) else (owner.spec.template, differs)
        case CronJob():
            template, made_from = owner.spec.job_template.spec.template, written_spec(pod, pending.snapshot)
            return (template, differs) if made_from and made_from != template.spec else None
    return None


def _changed(blocker: Finding, pod: Pod, new: PodSpec) -> str:
    """The part of the template that bears on the blocker, if it differs."""
    old = pod.spec
    selects = (old.node_selector or {}) != (new.node_selector or {}) or (
        not pod.daemon and old.affinity.node_affinity.required != new.affinity.node_affinity.required
    )
    mounted = {
        each.persistent_volume_claim.claim_name for each in new.volumes if each.persistent_volume_claim
    }
    templated = blocker.subject.name.endswith(pod.name) or blocker.subject.name.startswith(pod.name)
    schedulers = {each.scheduler_name or DEFAULT_SCHEDULER for each in (old, new)}
    parts = {
        InsufficientResource.code: ("node selector", selects),
        NodeSelectorUnmet.code: ("node selector", selects),
        TaintNotTolerated.code: ("list of tolerations", not set(new.tolerations) <= set(old.tolerations)),
        PodAffinityUnmet.code: ("affinity", old.affinity.pod_affinity != new.affinity.pod_affinity),
        PodAntiAffinityUnmet.code: (
            "anti-affinity",
            old.affinity.pod_anti_affinity != new.affinity.pod_anti_affinity,
        ),
        TopologySpreadUnmet.code: (
            "spread",
            old.topology_spread_constraints != new.topology_spread_constraints,
        ),
        ClaimMissing.code: (
            "claim",
            blocker.subject.kind == "PersistentVolumeClaim"
            and not (templated or blocker.subject.name in mounted),
        ),
        SchedulerMissing.code: ("scheduler", len(schedulers) > 1),
    }
    name, differs = parts[blocker.code]
    return name if differs else ""
