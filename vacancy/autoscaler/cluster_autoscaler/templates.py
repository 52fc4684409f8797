"""Cluster Autoscaler's template node: a member of the group, as it would be when new."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from vacancy.autoscaler import releases
from vacancy.autoscaler.cluster_autoscaler.settings import AutoscalerSettings, tied_to_node
from vacancy.autoscaler.controller.flags import Flags
from vacancy.autoscaler.trial import TemplateTrial
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import Taint
from vacancy.fit.cluster import Cluster
from vacancy.fit.verdict import judge
from vacancy.simulate.node_template import NodeTemplate
from vacancy.simulate.nodes import daemon_pods, in_zone, node_like, transient

_MOST_VARIANTS = 12
_TRANSIENT = frozenset(
    {
        "DeletionCandidateOfClusterAutoscaler",
        "NodeWithImpairedVolumes",
        "cloud.google.com/impending-node-termination",
        "node.cloudprovider.kubernetes.io/uninitialized",
    }
)
_PREFIXES = tuple(
    f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("ignore", "startup", "status")
)


def templates_of(group: str, members: Sequence[Node], flags: Flags, zone: str = "") -> list[NodeTemplate]:
    """One for each zone and instance type among the members, or moved to `zone`."""
    if not members:
        return []
    healthy = [n for n in members if n.ready and not (n.spec.unschedulable or _starting(n, flags))] or members
    taints = _usual_taints(healthy, flags)
    models = {(zone or node.zone, node.instance_type): node for node in reversed(healthy)}
    chosen = sorted(models)[:_MOST_VARIANTS]
    return [_sample(group, index, models[key], taints, zone) for index, key in enumerate(chosen)]


def _starting(node: Node, flags: Flags) -> bool:
    keys, prefixes = flags.every("ignore-taint", "startup-taint"), flags.every("startup-taint-prefix")
    return any(t.key in keys or t.key.startswith((*_PREFIXES[:2], *prefixes)) for t in node.spec.taints)


def _usual_taints(nodes: Sequence[Node], flags: Flags) -> tuple[Taint, ...]:
    """A taint that someone put on one node does not describe the group."""
    counts: Counter[tuple[Taint, ...]] = Counter()
    for taints, number in Counter(node.spec.taints for node in nodes).items():
        counts[_lasting(taints, flags)] += number
    return max(counts, key=lambda taints: (counts[taints], -len(taints)))


def _lasting(taints: tuple[Taint, ...], flags: Flags) -> tuple[Taint, ...]:
    keys = _TRANSIENT.union(flags.every("ignore-taint", "startup-taint", "status-taint"))
    prefixes = (*_PREFIXES, *flags.every("startup-taint-prefix"))
    return tuple(t for t in taints if not (transient(t) or t.key in keys or t.key.startswith(prefixes)))


def _sample(group: str, index: int, model: Node, taints: tuple[Taint, ...], zone: str) -> NodeTemplate:
    node = node_like(model, f"new-{group}-{index}", in_zone(model, zone) if zone else {})
    return NodeTemplate(
        node=replace(node, spec=replace(node.spec, taints=taints)), group=group, like=model.name
    )


def as_it_sees(cluster: Cluster, settings: AutoscalerSettings) -> Cluster:
    """The cluster without its expendable pods. It is shared, so fork it before any change."""

    def view() -> Cluster:
        expendable = np.flatnonzero((cluster.pods.priority < settings.cutoff) & (cluster.node_of >= 0))
        fork = cluster.fork()
        for row in expendable.tolist():
            fork.remove(row)
        return fork

    none = cluster.pods.lowest_priority >= settings.cutoff
    return cluster if none else cluster.remember("without expendable pods", view)


def fits_without_expendables(pod: Pod, cluster: Cluster, settings: AutoscalerSettings) -> bool:
    view = as_it_sees(cluster, settings)
    return view is not cluster and view.remember(
        ("fits", id(pod)), lambda: bool(judge(pod, view, preempt=False).feasible.any())
    )


def trial_of(
    templates: Iterable[NodeTemplate], cluster: Cluster, settings: AutoscalerSettings
) -> TemplateTrial:
    view = as_it_sees(cluster, settings)
    trial = TemplateTrial(view, ())
    trial.add({template: _expected_pods(template, view, settings) for template in templates})
    return trial


def _expected_pods(template: NodeTemplate, cluster: Cluster, settings: AutoscalerSettings) -> list[Pod]:
    """The model's own, and of the DaemonSets that it lacks only those that would force their way in."""
    wanted, row = daemon_pods(cluster, template.node), cluster.nodes.row[template.like]
    if not (cluster.nodes.present[row] and cluster.snapshot.knows(Pod)):
        return wanted
    running = [pod for pod in cluster.pods_on(row) if tied_to_node(pod) and not pod.terminating]
    owners = {pod.controller_ref for pod in running}
    missing = (
        pod for pod in wanted if pod.controller_ref not in owners and pod.metadata.annotations.mirror is None
    )
    return [*running, *(pod for pod in missing if _forced(pod, settings))]


def _forced(pod: Pod, settings: AutoscalerSettings) -> bool:
    critical = (
        pod.spec.priority_class_name == "system-node-critical" and pod.spec.preemption_policy != "Never"
    )
    return settings.flags.on("force-ds", False) or (
        critical and settings.release >= releases.EXPECTS_CRITICAL_DAEMONS
    )
