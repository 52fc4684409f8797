"""One problem, with everything that the search for its fixes needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from vacancy.autoscaler.results import Autoscaling
from vacancy.capacity.sizing import Sizer
from vacancy.causes.cause import Cause, Problem
from vacancy.causes.scene import Scene
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.owners import short_name
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape, alike
from vacancy.fit.verdict import Verdict, judge
from vacancy.remedies.proof import Goal, Proof, Prover, Trial, resolved
from vacancy.remedies.remedy import NewNodes, Remedy
from vacancy.remedies.step import Step, changes_of, combined
from vacancy.simulate.changes import AddNodes


class Workshop:
    """What all of a snapshot's cases share."""

    def __init__(self, cluster: Cluster, autoscaling: Autoscaling) -> None:
        self.cluster, self.autoscaling = cluster, autoscaling
        self.prover, self.scene = Prover(cluster), Scene(cluster)
        self.sizer = Sizer(cluster.snapshot, trust_one_sample=True)


@dataclass
class Stuck:
    """Identical pods that a simulation left waiting."""

    case: "Case"
    trial: Trial
    pods: list[Pod]

    @property
    def pod(self) -> Pod:
        return self.pods[0]

    @property
    def cluster(self) -> Cluster:
        return self.trial.world.cluster

    @cached_property
    def workload(self) -> str:
        return self.trial.world.workload(self.cluster.pods.row(self.pod))

    @cached_property
    def verdict(self) -> Verdict:
        self.case.shop.prover.effort += 1
        return judge(self.pod, self.cluster, preempt=False)


@dataclass
class Case:
    shop: Workshop
    problem: Problem
    causes: list[Cause]
    shapes: list[Shape]
    _stuck: dict[Trial, list[Stuck]] = field(default_factory=dict)

    @cached_property
    def codes(self) -> set[str]:
        return {cause.code for cause in self.causes}

    @cached_property
    def goal(self) -> Goal:
        cluster = self.shop.cluster
        workloads = {shape.workload for shape in self.shapes}
        if "quota-exceeded" in self.codes:
            workloads.update(self.problem.workloads)
        waiting = tuple(cluster.pods.row(pod) for shape in self.shapes for pod in shape.pods)
        held = {pod for cause in self.causes if cause.code == "pdb-blocks-eviction" for pod in cause.pods}
        return Goal(frozenset(workloads), waiting, tuple(sorted(held)))

    def prove(self, steps: Sequence[Step]) -> Proof:
        return self.shop.prover.prove(changes_of(steps), self.goal)

    def stuck(self, trial: Trial) -> list[Stuck]:
        if trial not in self._stuck:
            pods = trial.world.cluster.pods.items
            self._stuck[trial] = [
                Stuck(self, trial, group) for group in alike(pods[row] for row in trial.stuck)
            ]
        return self._stuck[trial]

    def accepted(self, steps: Sequence[Step], proof: Proof) -> Remedy:
        """The remedy made of steps that `proof` found to work."""
        remedy, places = self._remedy(steps), [pod.key for shape in self.shapes for pod in shape.pods]
        doubts = [*remedy.unsimulated, *self._doubts()]
        done = [f"places {len(places):,} of {len(places):,}"] if places else []
        if self.goal.evictions:
            done.append(f"the drain evicts {count(len(self.goal.evictions), 'pod')} and each is placed again")
        outcome = f"Simulated: {listed(done) or 'every missing pod is created and placed'}."
        return replace(
            remedy, proven=not doubts, places=places, outcome=outcome, tries=proof.tries, unsimulated=doubts
        )

    def estimated(self, steps: Sequence[Step]) -> Remedy:
        doubt = "Too many pods wait for this to be simulated here. Try it as a what-if."
        return replace(self._remedy(steps), outcome="Estimated from the pods' requests.", unsimulated=[doubt])

    def rejected(self, steps: Sequence[Step]) -> Remedy | None:
        """The steps as a tempting remedy, if they fail under every placement tried."""
        trials = []
        for trial in self.shop.prover.trials(changes_of(steps), self.goal):
            if len(resolved(trial, self.goal)) == len(self.goal.waiting) and not trial.stuck:
                return None
            trials.append(trial)
            if len(trials) == 3:
                break
        best = min(trials, key=lambda trial: len(trial.stuck))
        always = set(self.goal.waiting).intersection(*(resolved(trial, self.goal) for trial in trials))
        places = sorted(self.shop.cluster.pods.items[row].key for row in always)
        outcome = f"Places {len(places):,} of {len(self.goal.waiting):,}. {self._why_not(best)}"
        return replace(self._remedy(steps), places=places, outcome=outcome, tries=len(trials), verify=[])

    def _why_not(self, trial: Trial) -> str:
        if not trial.stuck:
            return f"It fails because {trial.faults[0]}."
        order = {ref: index for index, ref in enumerate(self.problem.workloads)}
        stuck = min(self.stuck(trial), key=lambda each: order.get(each.workload, len(order)))
        node = len(stuck.cluster.nodes) - 1
        facts = (
            [each.explain(node) for each in stuck.verdict.on(node)]
            if node >= len(self.shop.cluster.nodes)
            else []
        )
        because = f" On the new node: {'; '.join(facts[:2])}." if facts else ""
        return f"{short_name(stuck.workload)} would stay Pending.{because}"

    def _remedy(self, steps: Sequence[Step]) -> Remedy:
        remedy = combined(steps)
        nodes = [
            NewNodes(change.like, change.count, change.labels)
            for change in remedy.changes
            if isinstance(change, AddNodes) and change.template is None
        ]
        return replace(remedy, problem=self.problem.id, add_nodes=nodes, verify=self.verification())

    def verification(self) -> list[str]:
        commands = []
        for ref in self.problem.workloads[:3]:
            kind, namespace, name = ref.split("/", 2)
            if kind in ("Deployment", "StatefulSet", "DaemonSet"):
                words = ("rollout", "status", f"{kind.lower()}/{name}", "--timeout=5m")
            else:
                words = ("get", "pods", "--field-selector", "status.phase=Pending")
            commands.append(kubectl(*words, namespace=namespace))
        return list(dict.fromkeys(commands))

    def _doubts(self) -> list[str]:
        doubts = [gap.summary for shape in self.shapes for gap in shape.verdict.unknowns]
        if not self.shop.scene.sees_all_pods:
            doubts.append(
                "Not every pod was collected, so others may hold or take the room that this counts on."
            )
        if self.shop.scene.sketched:
            doubts.append(
                "kubectl describe does not print affinity, so the pods may have rules not simulated."
            )
        return list(dict.fromkeys(doubts))
