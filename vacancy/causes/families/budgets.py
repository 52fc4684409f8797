"""Disruption budgets that allow no eviction."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.affected import AffectedWorkloads
from vacancy.causes.state import ClusterState
from vacancy.causes.triggers import cordoned_at
from vacancy.causes.words import cannot, capital, excerpt
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import NEXT_LINE, SOON, Advice, Material, Setting, alert
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Harm, Statement
from vacancy.simulate.budgets import exhausted, refusing


def _budget_patch(setting: Setting) -> Material:
    budget, patch = setting.cause.subject, json.dumps({"spec": {"minAvailable": None, "maxUnavailable": 1}})
    options = ("--type=merge", "-p", patch)
    return Material(
        "sh", kubectl("patch", "poddisruptionbudget", budget.name, *options, namespace=budget.namespace)
    )


def _budget_alert(_: Setting) -> Material:
    expression = (
        "kube_poddisruptionbudget_status_pod_disruptions_allowed == 0"
        f"{NEXT_LINE}and kube_poddisruptionbudget_status_expected_pods > 0"
    )
    summary = "Budget {{ $labels.poddisruptionbudget }} would block a drain."
    return alert("BudgetAllowsNoEviction", expression, "1h", summary)


@dataclass(frozen=True)
class BudgetBlocksEviction(Cause):
    code = "pdb-blocks-eviction"
    role = Role.BLOCKER
    nodes_help = False
    rank = 18
    general = True
    advice = (
        Advice(
            "relax-budget {subject}",
            "Let budget {subject} allow one eviction at a time",
            "finding-gone",
            SOON,
            _budget_patch,
        ),
        Advice("alert-budgets", "Alert on budgets that allow no eviction", material=_budget_alert),
    )
    lesson = (
        "A disruption budget that spares no pod does not protect the service from maintenance. It stops "
        "the maintenance, and it shows only when a drain is under way."
    )


@dataclass(frozen=True)
class BudgetExhausted(BudgetBlocksEviction):
    rule: str  # minAvailable or maxUnavailable
    value: str
    expected: int
    ready: int | None  # given if it would allow an eviction were all its pods ready
    sync_failure: str
    pods: int  # that it keeps on cordoned nodes; none for a risk
    nodes: tuple[str, ...]

    def summary(self, voice: Voice) -> str:
        return f"Budget {voice.key(self.subject)} {self._effect(voice)}: {self._why(voice)}."

    def brief(self, voice: Voice) -> str:
        return f"Budget {voice.name(self.subject)}: {self._why(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"budget {voice.key(self.subject)} {self._effect(voice)}, since {self._why(voice)}"

    def _effect(self, voice: Voice) -> str:
        if self.pods:
            return (
                f"{voice.pick('keeps', 'kept')} {count(self.pods, 'pod')} "
                f"on cordoned {listed(self.nodes, most=3)}"
            )
        return voice.pick("allows no eviction, so the next drain will hang", "allowed no eviction")

    def _why(self, voice: Voice) -> str:
        rule, pods = f"{self.rule}: {self.value}", count(self.expected, "pod")
        if self.sync_failure:
            return f"its controller {cannot(voice)} count its pods{voice.quote(self.sync_failure)}"
        if self.ready is not None:
            return f"{rule} {voice.be()} used up, with {self.ready} of {pods} ready"
        if self.rule == "minAvailable" and self.value.endswith("%") and self.value != "100%":
            return f"{rule} of {pods} {voice.pick('rounds', 'rounded')} up to all of them"
        return f"{rule} of {pods} {voice.pick('spares', 'spared')} none"


@dataclass(frozen=True)
class BudgetsOverlap(BudgetBlocksEviction):
    budgets: tuple[ObjectRef, ...]

    def summary(self, voice: Voice) -> str:
        return (
            f"{capital(self.clause(voice))}. "
            "Kubernetes refuses to evict a pod that has more than one, whatever they allow."
        )

    def brief(self, voice: Voice) -> str:
        return (
            f"Budgets {voice.names(self.budgets)} {voice.pick('overlap', 'overlapped')}, "
            "which forbids eviction."
        )

    def clause(self, voice: Voice) -> str:
        where = f" in {self.subject.namespace}" if voice.shows(self.subject) else ""
        return f"budgets {voice.names(self.budgets)}{where} {voice.pick('cover', 'covered')} the same pods"


@dataclass(frozen=True)
class DrainBlocked(Statement):
    workload: ObjectRef
    nodes: tuple[str, ...]

    def words(self, voice: Voice) -> str:
        return (
            f"{listed(self.nodes, most=2)} {cannot(voice)} be drained: "
            f"{voice.key(self.workload)} {voice.pick('may', 'could')} not be evicted."
        )


def note_drains(workloads: AffectedWorkloads) -> None:
    held: dict[ObjectRef, tuple[PodDisruptionBudget, list[Pod]]] = {}
    for pod, budgets in _refused_evictions(workloads.state):
        if len(budgets) > 1:
            _drain(workloads, [pod], _overlap(pod, budgets))
        elif _counted(budgets[0]):
            held.setdefault(budgets[0].ref, (budgets[0], []))[1].append(pod)
    for budget, pods in held.values():
        affected = workloads.get(workload_ref(pods[0], workloads.state.snapshot))
        because = affected.findings if affected and _unhealthy(budget) else []
        _drain(workloads, pods, _exhausted(budget, pods).explained_by(*because))


@rules.risk
def _next_drain(state: ClusterState) -> Iterator[Finding]:
    budgets = state.snapshot.all(PodDisruptionBudget)
    return (_exhausted(each, ()) for each in budgets if exhausted(each) and _counted(each))


def _refused_evictions(state: ClusterState) -> Iterator[tuple[Pod, list[PodDisruptionBudget]]]:
    """The pods that a drain must evict and cannot, with the budgets that refuse."""
    cluster = state.cluster
    covering: defaultdict[int, list[PodDisruptionBudget]] = defaultdict(list)
    for budget in state.snapshot.all(PodDisruptionBudget) if cluster.nodes.cordoned.any() else ():
        rows = cluster.pods.matching(budget.spec.selector, [budget.namespace])
        hosts = cluster.node_of[rows]
        for row in rows[(hosts >= 0) & cluster.nodes.cordoned[hosts]].tolist():
            covering[row].append(budget)
    for row, budgets in covering.items():
        pod = cluster.pods.items[row]
        if not pod.daemon and (refusers := refusing(pod, budgets)):
            yield pod, refusers


def _counted(budget: PodDisruptionBudget) -> bool:
    """Whether its status was written, and it covers any pod."""
    return bool(budget.status.expected_pods or _sync_failure(budget))


def _sync_failure(budget: PodDisruptionBudget) -> str:
    condition = budget.status.condition("DisruptionAllowed")
    return condition.message if condition and condition.reason == "SyncFailed" else ""


def _unhealthy(budget: PodDisruptionBudget) -> bool:
    """Whether it would allow an eviction if all its pods were ready."""
    return budget.status.desired_healthy < budget.status.expected_pods


def _exhausted(budget: PodDisruptionBudget, pods: Sequence[Pod]) -> Finding:
    spec, status = budget.spec, budget.status
    rule, value = (
        ("maxUnavailable", spec.max_unavailable)
        if spec.min_available is None
        else ("minAvailable", spec.min_available)
    )
    cause = BudgetExhausted(
        budget.ref,
        rule,
        str(value),
        status.expected_pods,
        status.current_healthy if _unhealthy(budget) else None,
        excerpt(_sync_failure(budget)),
        len(pods),
        _hosts(pods),
    )
    fields = [f"spec.{rule}"] * (value is not None)
    fields += ["status.disruptionsAllowed", "status.currentHealthy", "status.desiredHealthy"]
    evidence = [
        *(observe(budget, each) for each in fields),
        *(observe(pod, "spec.nodeName") for pod in pods[:3]),
    ]
    return Finding.of(cause, evidence, pods=[pod.key for pod in pods])


def _overlap(pod: Pod, budgets: Sequence[PodDisruptionBudget]) -> Finding:
    evidence = [observe(pod, "spec.nodeName"), *(observe(budget, "spec.selector") for budget in budgets[:3])]
    return Finding.of(
        BudgetsOverlap(budgets[0].ref, tuple(each.ref for each in budgets)), evidence, pods=[pod.key]
    )


def _hosts(pods: Sequence[Pod]) -> tuple[str, ...]:
    return tuple(sorted({pod.spec.node_name for pod in pods}))


def _drain(workloads: AffectedWorkloads, pods: Sequence[Pod], finding: Finding) -> None:
    state, names = workloads.state, _hosts(pods)
    affected = workloads[workload_ref(pods[0], state.snapshot)]
    hosts = [node for name in names[:5] if (node := state.snapshot.get(Node, name))]
    finding.evidence += [observe(node, "spec.unschedulable") for node in hosts[:1]]
    affected.impacts.append(finding)
    affected.add([], (cordoned_at(node, state) for node in hosts))
    affected.roots |= {ObjectRef.of("Node", name) for name in names}
    affected.suffers(Harm.DRAIN, DrainBlocked(affected.ref, names))
