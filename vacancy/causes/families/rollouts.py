"""A rollout whose new pods cannot be created, placed or started."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes.affected import AffectedWorkload, AffectedWorkloads
from vacancy.causes.comparison import side_by_side
from vacancy.causes.missing import shortfall
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.revisions import REVISION_LABELS, predecessor, revision_of
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause, cannot
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import revisions
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import describe, figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Deployment
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Harm, Statement
from vacancy.fit.filters.resources import Insufficient


@dataclass(frozen=True)
class StuckRollout(Statement):
    workload: ObjectRef
    serving: int
    wanted: int = 0  # given only if fewer serve

    def words(self, voice: Voice) -> str:
        stuck = f"{voice.key(self.workload)}'s rollout {voice.be()} stuck"
        if self.wanted:
            return f"{stuck} at {self.serving:,} of {self.wanted:,} ready."
        serve = voice.pick("serves" if self.serving == 1 else "serve", "served")
        return f"{stuck}; {count(self.serving, 'pod')} still {serve}."


@dataclass(frozen=True)
class RolloutStalled(WorkloadCause):
    headline: StuckRollout
    unplaced: int = 0
    grown: tuple[tuple[str, int, int], ...] = ()  # a resource that is short, with its old and new request
    changed: tuple[str, ...] = ()  # the rules of placement in which the revisions differ

    code = "rollout-stalled"
    role = Role.IMPACT
    nodes_help = False
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        unplaced = f" {count(self.unplaced, 'new pod')} {cannot(voice)} be placed." if self.unplaced else ""
        return f"{self.headline.words(voice)}{unplaced}{self._change(voice)}"

    def brief(self, voice: Voice) -> str:
        return ""

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s rollout {voice.be()} stuck"

    def _change(self, voice: Voice) -> str:
        if not self.grown:
            return f" The new revision changed its {listed(self.changed)}." if self.changed else ""
        new = listed(describe(name, after) for name, _, after in self.grown)
        old = listed(figure(name, before) for name, before, _ in self.grown)
        return f" The new pods {voice.pick('request', 'requested')} {new}; the old ones requested {old}."


def note_unplaced_revisions(workloads: AffectedWorkloads) -> None:
    for affected in workloads.values():
        for pending in affected.traced if affected.harm is not Harm.PASSING else ():
            if old := predecessor(pending.pod, affected.ref, workloads.state):
                _stall(affected, pending, old)
                break


def note_refused_revision(affected: AffectedWorkload, because: Sequence[Finding]) -> None:
    workload = affected.state.workload(affected.ref)
    history = revisions(workload, affected.state.snapshot) if isinstance(workload, Deployment) else []
    serving = sum(each.ready for each in history[:-1])
    if serving and shortfall(newest := history[-1]) > 0 and not affected.impacts:
        cause = RolloutStalled(affected.ref, _headline(affected, serving + newest.ready))
        evidence = [observe(newest, "spec.replicas"), observe(newest, "status.replicas")]
        affected.impacts.append(Finding.of(cause, evidence, because=because))
        affected.suffers(Harm.STALLED, cause.headline)


def note_failing_revision(affected: AffectedWorkload, *kinds: type[Cause]) -> None:
    """New pods that do not start, as findings of these kinds say, beside old ones that serve."""
    state, failing = affected.state, [each for each in affected.findings if isinstance(each.cause, kinds)]
    pod = state.snapshot.get(Pod, failing[0].pods[0]) if failing and not affected.impacts else None
    if pod and (old := predecessor(pod, affected.ref, state)) and old.ready:
        serving = sum(each.ready for each in state.members(affected.ref))
        cause = RolloutStalled(affected.ref, _headline(affected, serving))
        evidence = _evidence(pod, old, affected.ref, state)
        affected.impacts.append(Finding.of(cause, evidence, because=failing, pods=failing[0].pods))
        affected.suffers(Harm.STALLED, cause.headline)


def _headline(affected: AffectedWorkload, serving: int) -> StuckRollout:
    workload = affected.state.workload(affected.ref)
    return StuckRollout(
        affected.ref, serving, workload.wanted if workload and serving < workload.wanted else 0
    )


def _stall(affected: AffectedWorkload, pending: PendingPod, old: Pod) -> None:
    members, grown = affected.state.members(affected.ref), _grown(pending, old)
    waiting = {
        pod.key: pod for pod in members if pod.unplaced and revision_of(pod) == revision_of(pending.pod)
    }
    headline = _headline(affected, sum(pod.ready for pod in members))
    because = [each for each in affected.findings if each.pods[0] in waiting]
    compared = any(each.comparison for finding in because for each in finding.walk())
    affected.suffers(Harm.STALLED, headline)
    affected.impacts.append(
        Finding.of(
            RolloutStalled(affected.ref, headline, len(waiting), grown, _changed(old, pending.pod)),
            _evidence(pending.pod, old, pending.workload, pending.state),
            because=because,
            comparison=side_by_side(pending, grown[0][0]) if grown and not compared else None,
            pods=waiting,
        )
    )


def _evidence(new: Pod, old: Pod, ref: ObjectRef, state: ClusterState) -> Iterator[Evidence]:
    label = next(label for label in REVISION_LABELS if label in new.labels)
    yield from (observe(pod, "metadata.labels", label) for pod in (new, old) if label in pod.labels)
    if (workload := state.workload(ref)) and workload.status.ready_replicas:
        yield observe(workload, "status.readyReplicas")


def _grown(pending: PendingPod, old: Pod) -> tuple[tuple[str, int, int], ...]:
    before, after = spec_requests(old.spec), pending.verdict.requests
    short = (each.resource for each in pending.verdict.rejections if isinstance(each, Insufficient))
    return tuple(
        (name, before.get(name, 0), after[name]) for name in short if after.get(name, 0) > before.get(name, 0)
    )


def _changed(old: Pod, new: Pod) -> tuple[str, ...]:
    before, after = old.spec, new.spec
    differences = {
        "node selector": before.node_selector != after.node_selector,
        "node affinity": not old.daemon and before.affinity.node_affinity != after.affinity.node_affinity,
        "tolerations": before.tolerations != after.tolerations,
        "scheduler": before.scheduler_name != after.scheduler_name,
    }
    return tuple(name for name, differs in differences.items() if differs)
