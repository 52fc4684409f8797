"""Disruption budgets that allow no eviction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vacancy.causes.case import Cases, Harm
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.triggers import cordoned_at
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.wording import count, listed


def note_drains(cases: Cases, scene: Scene) -> None:
    held: defaultdict[str, list[Pod]] = defaultdict(list)
    budgets = {}
    for pod, covering in _on_cordoned_nodes(scene):
        if len(covering) > 1:
            _drain(cases, scene, [pod], _overlap(pod, covering))
        elif _exhausted(covering[0]) and not _goes_free(pod, covering[0]):
            held[covering[0].key].append(pod)
            budgets[covering[0].key] = covering[0]
    for key, pods in held.items():
        finding = _blocking(budgets[key], pods)
        if _unhealthy(budgets[key]) and (case := cases.get(workload_ref(pods[0], scene.snapshot))):
            finding.because = list(case.findings)
        _drain(cases, scene, pods, finding)


def risks(scene: Scene) -> Iterator[Finding]:
    for budget in filter(_exhausted, scene.snapshot.all(PodDisruptionBudget)):
        summary = f"Budget {budget.key} allows no eviction, so the next drain will hang: {_why(budget)}."
        yield Finding("pdb-blocks-eviction", budget.ref, summary, _evidence(budget))


def _on_cordoned_nodes(scene: Scene) -> Iterator[tuple[Pod, list[PodDisruptionBudget]]]:
    """The pods that a drain must evict, with the budgets that cover them."""
    cluster = scene.cluster
    covering: defaultdict[int, list[PodDisruptionBudget]] = defaultdict(list)
    for budget in scene.snapshot.all(PodDisruptionBudget) if cluster.nodes.cordoned.any() else ():
        rows = cluster.pods.matching(budget.spec.selector, [budget.namespace])
        hosts = cluster.node_of[rows]
        for row in rows[(hosts >= 0) & cluster.nodes.cordoned[hosts]].tolist():
            covering[row].append(budget)
    for row, budgets in covering.items():
        pod = cluster.pods.items[row]
        if not (pod.daemon or pod.terminating or pod.status.phase == "Pending"):
            yield pod, budgets


def _exhausted(budget: PodDisruptionBudget) -> bool:
    status = budget.status
    return status.disruptions_allowed == 0 and bool(status.expected_pods or _sync_failure(budget))


def _sync_failure(budget: PodDisruptionBudget) -> str:
    condition = budget.status.condition("DisruptionAllowed")
    return condition.message if condition and condition.reason == "SyncFailed" else ""


def _unhealthy(budget: PodDisruptionBudget) -> bool:
    """Whether it would allow an eviction if all its pods were ready."""
    return budget.status.desired_healthy < budget.status.expected_pods


def _goes_free(pod: Pod, budget: PodDisruptionBudget) -> bool:
    status = budget.status
    always = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    return not pod.ready and (always or status.current_healthy >= status.desired_healthy > 0)


def _rule(budget: PodDisruptionBudget) -> tuple[str, int | str | None]:
    spec = budget.spec
    return (
        ("maxUnavailable", spec.max_unavailable)
        if spec.min_available is None
        else ("minAvailable", spec.min_available)
    )


def _why(budget: PodDisruptionBudget) -> str:
    status, (field, value) = budget.status, _rule(budget)
    if failure := _sync_failure(budget):
        return f"its controller cannot count its pods ({failure[:200]})"
    rule, pods = f"{field}: {value}", count(status.expected_pods, "pod")
    if _unhealthy(budget):
        return f"{rule} is used up, with {status.current_healthy} of {pods} ready"
    if field == "minAvailable" and str(value).endswith("%") and value != "100%":
        return f"{rule} of {pods} rounds up to all of them"
    return f"{rule} of {pods} spares none"


def _evidence(budget: PodDisruptionBudget) -> list[Evidence]:
    field, value = _rule(budget)
    fields = [f"spec.{field}"] * (value is not None)
    fields += ["status.disruptionsAllowed", "status.currentHealthy", "status.desiredHealthy"]
    return [observe(budget, each) for each in fields]


def _blocking(budget: PodDisruptionBudget, pods: Sequence[Pod]) -> Finding:
    hosts = listed(sorted({pod.spec.node_name for pod in pods}), most=3)
    return Finding(
        "pdb-blocks-eviction",
        budget.ref,
        f"Budget {budget.key} keeps {count(len(pods), 'pod')} on cordoned {hosts}: {_why(budget)}.",
        _evidence(budget) + [observe(pod, "spec.nodeName") for pod in pods[:3]],
        brief=f"Budget {budget.name}: {_why(budget)}.",
        pods=[pod.key for pod in pods],
    )


def _overlap(pod: Pod, budgets: Sequence[PodDisruptionBudget]) -> Finding:
    names = listed(budget.name for budget in budgets)
    return Finding(
        "pdb-blocks-eviction",
        budgets[0].ref,
        f"Budgets {names} in {pod.namespace} cover the same pods. "
        "Kubernetes refuses to evict a pod that has more than one, whatever they allow.",
        [observe(pod, "spec.nodeName"), *(observe(budget, "spec.selector") for budget in budgets[:3])],
        brief=f"Budgets {names} overlap, which forbids eviction.",
        pods=[pod.key],
    )


def _drain(cases: Cases, scene: Scene, pods: Sequence[Pod], finding: Finding) -> None:
    case, names = cases[workload_ref(pods[0], scene.snapshot)], sorted({pod.spec.node_name for pod in pods})
    hosts = [node for name in names[:5] if (node := scene.snapshot.get(Node, name))]
    finding.evidence += [observe(node, "spec.unschedulable") for node in hosts[:1]]
    case.impacts.append(finding)
    case.add([], (cordoned_at(node, scene) for node in hosts))
    case.roots |= {f"Node/{name}" for name in names}
    case.suffers(Harm.DRAIN, f"{listed(names, most=2)} cannot be drained: {case.name} may not be evicted.")
