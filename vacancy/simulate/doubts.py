"""What a simulation met and does not model. Any of it makes the answer unknown for the workload."""

from collections.abc import Iterator

from vacancy.cluster.evidence import Gap
from vacancy.cluster.meta import created
from vacancy.cluster.observe import show
from vacancy.cluster.owners import workload_of
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.verdict import held
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.members import members
from vacancy.simulate.mutations import may_be_mutated, mutated_fields
from vacancy.simulate.replicas import Uncreated, uncreated
from vacancy.simulate.world import World

Doubts = dict[Gap, list[ObjectRef]]  # each with the workloads that it concerns

_NOT_OURS = Gap("placement-unknown", "A scheduling gate or another scheduler decides where its pods go.")
_OWNER_UNKNOWN = Gap(
    "owner-unknown",
    "Only a node's description lists it, which shows neither its controller nor its placement rules.",
    "kubectl get pods -A -o json > pods.json",
)
_RULES_UNSEEN = Gap("rules-unseen", "It is known only from kubectl describe, which does not print affinity.")
_NAMES_NODE = Gap("node-named", "Its template names a node, so its pods bypass the scheduler.")
_NO_TEMPLATE = Gap(
    "pods-mutated",
    "It has no template to show what a webhook set in it, and would set again.",
    f"{show('MutatingWebhookConfiguration', '-o', 'json')} > webhooks.json",
)
_NOT_CREATED = Gap("creation-unknown", "It is short of pods now, for a reason that is not simulated.")


def doubt_about(pod: Pod, snapshot: Snapshot) -> Gap | None:
    """Why the simulator cannot say where this pod, or its replacement, would go."""
    if pod.tabled:
        return _OWNER_UNKNOWN
    if _is_not_ours(pod):
        return _NOT_OURS
    if pod.spec.node_name and not pod.metadata.uid and snapshot.from_text:
        return _RULES_UNSEEN
    workload = workload_of(pod, snapshot)
    return _NAMES_NODE if workload and workload.spec.template.spec.node_name else None


def doubts(world: World) -> Doubts:
    """About the pods that the simulation moved, made or placed. Those that merely go on waiting have none."""
    found: Doubts = {}
    of_controllers = (
        (gap, ref) for ref, each in world.controllers.items() for gap in controller_doubts(world.before, each)
    )
    for gap, ref in dict.fromkeys((*_of_pods(world), *of_controllers, *_of_templates(world))):
        found.setdefault(gap, []).append(ref)
    return found


def doubts_about_waiting(world: World) -> Doubts:
    pods = world.cluster.pods.items
    refs = {world.workload(row): None for row in world.cluster.waiting_rows() if _is_not_ours(pods[row])}
    return {_NOT_OURS: list(refs)} if refs else {}


def doubtful(found: Doubts) -> set[ObjectRef]:
    return {ref for refs in found.values() for ref in refs}


def in_words(found: Doubts) -> list[Gap]:
    return [
        Gap(gap.code, f"{listed((ref.name for ref in refs), 3)}: {gap.summary}", gap.command)
        for gap, refs in found.items()
    ]


def _is_not_ours(pod: Pod) -> bool:
    return held(pod) in ("gated", "other-scheduler")


def _of_pods(world: World) -> Iterator[tuple[Gap, ObjectRef]]:
    pods, lost = world.cluster.pods.items, set(world.lost)
    moved = (eviction.row for eviction in world.evictions if eviction.row not in lost)
    rows = (*moved, *world.population.alive(world.population.created))
    for row in {(pods[row].namespace, pods[row].controller or row): row for row in rows}.values():
        if gap := doubt_about(pods[row], world.cluster.snapshot):
            yield gap, world.workload(row)
    yield from ((gap, world.workload(row)) for gap, row in world.scheduler.unknowns)


def controller_doubts(before: Cluster, controller: WorkloadController) -> Iterator[Gap]:
    if controller.cut_short:
        summary = f"It wants {count(controller.replicas, 'pod')}, and only the first are simulated."
        yield Gap("too-many-pods", summary)
    elif uncreated(before).get(controller.ref) is Uncreated.UNEXPLAINED:
        yield _NOT_CREATED


def template_doubt(before: Cluster, ref: ObjectRef) -> Gap | None:
    """New pods are changed as the newest was, which is a guess at what a webhook would do."""
    newest = max((before.pods.items[row] for row in members(before, ref)), key=created, default=None)
    if newest and (fields := mutated_fields(newest, before.snapshot)):
        return Gap(
            "pods-mutated",
            f"Its pods differ from their template in {listed(fields)}, which a webhook may set.",
        )
    if newest and newest.controller is None and may_be_mutated(newest, before.snapshot):
        return _NO_TEMPLATE
    return None


def _of_templates(world: World) -> Iterator[tuple[Gap, ObjectRef]]:
    refs = dict.fromkeys(map(world.workload, world.population.created))
    return ((gap, ref) for ref in refs if (gap := template_doubt(world.before, ref)))
