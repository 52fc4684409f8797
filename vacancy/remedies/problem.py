"""One problem, with everything that the search for its fixes needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from vacancy.autoscaler.results import Autoscaling
from vacancy.capacity.sizing import Sizer
from vacancy.causes.families.admission import OutOfBounds
from vacancy.causes.families.budgets import BudgetBlocksEviction
from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.causes.families.startup import AddOnAwaited
from vacancy.causes.state import ClusterState
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Workload
from vacancy.findings.cause import Cause
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape
from vacancy.fit.verdict import Verdict, judge
from vacancy.fixes.fix import Fix
from vacancy.fixes.managers import hpa_of
from vacancy.remedies.combine import changes_of, combined
from vacancy.remedies.proof import Goal, Proof, Prover, Trial, resolved
from vacancy.remedies.remedy import Remedy, remedy_of
from vacancy.remedies.workloads import Editable, editable, with_rollout
from vacancy.simulate.changes import SetReplicas
from vacancy.simulate.doubts import doubtful, in_words
from vacancy.simulate.queue_entry import QueueEntries

_MANY_REPLICAS = 1_000


class SearchContext:
    """What all of a snapshot's searches share."""

    def __init__(self, cluster: Cluster, autoscaling: Autoscaling) -> None:
        self.cluster, self.autoscaling = cluster, autoscaling
        self.prover, self.state = Prover(cluster), ClusterState(cluster)
        self.sizer = Sizer(cluster.snapshot, trust_one_sample=True)


@dataclass
class PendingPods:
    """Identical pods that a simulation left waiting."""

    search: "ProblemSearch"
    trial: Trial
    pods: list[Pod]

    @property
    def pod(self) -> Pod:
        return self.pods[0]

    @property
    def cluster(self) -> Cluster:
        return self.trial.world.cluster

    @cached_property
    def workload(self) -> ObjectRef:
        return ObjectRef(self.trial.world.workload(self.cluster.pods.row(self.pod)))

    @cached_property
    def editable(self) -> Editable | None:
        """The object whose edit would change these pods, if there is one."""
        return editable(self.workload, self.search.context.cluster)

    def patched(self, fix: Fix) -> Fix | None:
        """The fix, with the commands that make its changes to these pods' workload."""
        return with_rollout(fix, self.editable, self.search.context.cluster) if self.editable else None

    @cached_property
    def verdict(self) -> Verdict:
        self.search.context.prover.effort += 1
        return judge(self.pod, self.cluster, preempt=False)


@dataclass
class ProblemSearch:
    context: SearchContext
    problem: Problem
    causes: list[Finding]
    shapes: list[Shape]
    _pending: dict[Trial, list[PendingPods]] = field(default_factory=dict)

    @cached_property
    def codes(self) -> set[str]:
        return {cause.code for cause in self.causes}

    def has(self, *kinds: type[Cause]) -> bool:
        """By code, so that a cause known only from the scheduler's message counts too."""
        return any(kind.code in self.codes for kind in kinds)

    @cached_property
    def goal(self) -> Goal:
        cluster = self.context.cluster
        workloads = {shape.workload for shape in self.shapes}
        if self.has(QuotaExceeded, OutOfBounds):
            workloads.update(self.problem.workloads)
        waiting = tuple(cluster.pods.row(pod) for shape in self.shapes for pod in shape.pods)
        held = {pod for cause in self.causes if cause.code == BudgetBlocksEviction.code for pod in cause.pods}
        return Goal(frozenset(workloads), waiting, tuple(sorted(held)))

    def prove(self, fixes: Sequence[Fix]) -> Proof:
        return self.context.prover.prove(changes_of(fixes), self.goal)

    def pending(self, trial: Trial) -> list[PendingPods]:
        if trial not in self._pending:
            groups = QueueEntries.of(trial.world.cluster).alike(trial.unplaced)
            self._pending[trial] = [PendingPods(self, trial, group) for group in groups]
        return self._pending[trial]

    def accepted(self, fixes: Sequence[Fix], proof: Proof) -> Remedy:
        """The remedy made of fixes that `proof` found to work, or else to leave only a few pods waiting."""
        if proof.failure:
            return self._short(fixes, proof.failure)
        remedy, places = self.remedy(fixes), [pod.key for shape in self.shapes for pod in shape.pods]
        known = self._doubts()
        met = {gap: refs for gap, refs in proof.doubts.items() if gap.summary not in known}
        remedy = replace(remedy, objects=list(dict.fromkeys([*remedy.objects, *sorted(doubtful(met))])))
        doubts = [*remedy.unsimulated, *(gap.summary for gap in in_words(met)), *known]
        if not (places or self.prove([]).failure):
            doubts = doubts or [
                "The simulator does not model this fault. It shows only that no pod loses its place."
            ]
            return replace(remedy, unsimulated=doubts)
        done = [f"places {len(places):,} of {len(places):,}"] if places else []
        scaled = (each.workload for each in changes_of(fixes) if isinstance(each, SetReplicas))
        if not self.goal.workloads.isdisjoint(scaled):
            done = ["no pod is left waiting"]
        if self.goal.evictions:
            done.append(f"the drain evicts {count(len(self.goal.evictions), 'pod')} and each is placed again")
        outcome = f"Simulated: {listed(done) or 'every missing pod is created and placed'}."
        if doubts:
            outcome = f"Should place {len(places):,} of {len(places):,}." if places else ""
        return replace(
            remedy,
            proven=not doubts,
            places=places,
            outcome=outcome,
            tries=proof.tries,
            unsimulated=doubts,
            warning=" ".join(filter(None, (remedy.warning, *self._scaling()))),
        )

    def _short(self, fixes: Sequence[Fix], trial: Trial) -> Remedy:
        own, waiting = set(self.goal.waiting).intersection(trial.unplaced), len(self.goal.waiting)
        names = dict.fromkeys(trial.world.workload(row).name for row in sorted(own) or trial.unplaced)
        left = count(len(own or trial.unplaced), "pod")
        doubt = f"{left} of {listed(names, 3)} stayed Pending. Take another snapshot afterwards."
        outcome = f"In one simulation it placed {waiting - len(own):,} of {waiting:,}."
        remedy = self.remedy(fixes)
        return replace(remedy, outcome=outcome, unsimulated=[doubt, *remedy.unsimulated, *self._doubts()])

    def rejected(self, fixes: Sequence[Fix]) -> Remedy | None:
        """The fixes as a tempting remedy, if they fail in every try and nothing is in doubt."""
        if self._doubts() or any(shape.verdict.held for shape in self.shapes):
            return None
        trials = []
        for trial in self.context.prover.trials(changes_of(fixes), self.goal):
            if len(resolved(trial, self.goal)) == len(self.goal.waiting) and not trial.unplaced:
                return None
            if self.context.prover.doubts(trial, self.goal):
                return None
            trials.append(trial)
            if len(trials) == 3:
                break
        best = min(trials, key=lambda trial: len(trial.unplaced))
        always = set(self.goal.waiting).intersection(*(resolved(trial, self.goal) for trial in trials))
        places = sorted(self.context.cluster.pods.items[row].key for row in always)
        remedy = replace(self.remedy(fixes), places=places, tries=len(trials), verify=[])
        placed = f"Places {len(places):,} of {len(self.goal.waiting):,}."
        if not best.unplaced:
            return replace(remedy, outcome=f"{placed} It fails because {best.faults[0]}.")
        order = {ref: index for index, ref in enumerate(self.problem.workloads)}
        worst = min(self.pending(best), key=lambda each: order.get(each.workload, len(order)))
        later = "Other pods of " if len(places) == len(self.goal.waiting) else ""
        outcome = f"{placed} {later}{worst.workload.name} would stay Pending.{self._on_new_node(worst)}"
        objects = [*remedy.objects, worst.workload]
        return replace(remedy, outcome=outcome, still_pending=worst.workload, objects=objects)

    def _on_new_node(self, pending: PendingPods) -> str:
        if pending.pod.daemon:
            return " A DaemonSet's pod can run only on its own node."
        node = len(pending.cluster.nodes) - 1
        refusals = pending.verdict.on(node) if node >= len(self.context.cluster.nodes) else []
        facts = "; ".join(each.explain(node) for each in refusals[:2])
        return facts and f" On the new node: {facts}."

    def remedy(self, fixes: Sequence[Fix]) -> Remedy:
        """The fixes as one remedy, not yet simulated."""
        return replace(remedy_of(combined(fixes)), problem=self.problem.id, verify=self.verification())

    def verification(self) -> list[str]:
        commands = []
        for ref in self.problem.workloads[:3]:
            if ref.qualified_kind in ("Deployment", "StatefulSet", "DaemonSet"):
                words = ("rollout", "status", f"{ref.kind.lower()}/{ref.name}", "--timeout=5m")
            else:
                words = ("get", "pods", "--field-selector", "status.phase=Pending")
            commands.append(kubectl(*words, namespace=ref.namespace))
        return list(dict.fromkeys(commands))

    def _scaling(self) -> Iterator[str]:
        """A simulation holds replica counts still."""
        cluster = self.context.cluster
        snapshot, slots = cluster.snapshot, int(cluster.nodes.allocatable(PODS).sum())
        for ref in self.problem.workloads[:3]:
            hpa, workload = hpa_of(ref, snapshot), snapshot.find(ref)
            if isinstance(workload, Workload) and workload.wanted > max(_MANY_REPLICAS, slots):
                yield (
                    f"Check that {ref.name} is meant to have {workload.wanted:,} replicas: "
                    f"today's nodes have {slots:,} pod slots in all."
                )
            if hpa and isinstance(workload, Workload) and (most := hpa.spec.max_replicas) > workload.wanted:
                keda = hpa.name.removeprefix("keda-hpa-")
                scaler = f"HPA {hpa.name}" if keda == hpa.name else f"KEDA ScaledObject {keda}"
                yield f"This makes room for {workload.wanted:,} of {ref.name}; {scaler} may ask for {most:,}."

    def _doubts(self) -> list[str]:
        doubts = [gap.summary for shape in self.shapes for gap in shape.verdict.unknowns]
        if not self.context.state.sees_all_pods:
            doubts.append(
                "Not every pod was collected, so others may hold or take the room that this counts on."
            )
        if self.context.state.snapshot.from_text:
            doubts.append(
                "kubectl describe does not print affinity, so the pods may have rules not simulated."
            )
        if any(isinstance(each.cause, AddOnAwaited) and not each.cause.by_design for each in self.causes):
            doubts.append("A new node would wait for the same add-on, which is not simulated.")
        return list(dict.fromkeys(doubts))
