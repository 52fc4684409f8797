"""Making one change to a simulated cluster."""

from itertools import count as count_from
from itertools import islice

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.meta import Metadata
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.owners import revisions
from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.policy import PodDisruptionBudget, ResourceQuota
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.storage import StorageClass
from vacancy.cluster.workloads import Deployment, ReplicaSet, StatefulSet, Workload
from vacancy.fit.cluster import GONE, WAITING
from vacancy.simulate import changes as c
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.edits import edited, edited_object
from vacancy.simulate.members import members
from vacancy.simulate.names import find_model, find_node, find_object, find_workload, unknown
from vacancy.simulate.nodes import add_nodes, in_zone, node_like
from vacancy.simulate.world import World


def apply(world: World, change: c.AnyChange) -> None:
    if isinstance(change, c.NodeChange):
        _change_nodes(world, change)
    elif isinstance(change, c.Ungate):
        _ungate(world, change)
    elif isinstance(change, c.TemplateChange):
        controller = _editable(world, change.workload)
        controller.roll_out(
            PodTemplate(controller.template.metadata, edited(controller.template.spec, change))
        )
    else:
        _change_object(world, change)


def _editable(world: World, name: str) -> WorkloadController:
    ref = find_workload(world.cluster, name)
    # Each of their pods has its own node or claims, so no one pod can stand in for the template.
    if ref.qualified_kind in ("StatefulSet", "DaemonSet") and not world.cluster.snapshot.find(ref):
        raise InvalidInput(
            f"the snapshot has the pods of {ref} but not the object itself, which this change needs"
        )
    return world.controller(ref)


def _change_nodes(world: World, change: c.NodeChange) -> None:
    cluster = world.cluster
    match change:
        case c.AddNodes():
            _add_nodes(world, change)
        case c.RemoveNode():
            world.remove_nodes([find_node(cluster, change.node)])
        case c.LoseZone():
            zones = [node.zone for node in cluster.nodes.items]
            if change.zone not in set(zones) - {""}:
                raise unknown("zone", change.zone, set(zones))
            world.remove_nodes([row for row, zone in enumerate(zones) if zone == change.zone])
        case c.Cordon():
            world.cordon(find_node(cluster, change.node))
        case c.Uncordon():
            world.settle()
            world.cordon(find_node(cluster, change.node), closed=False)
        case c.Drain():
            world.drain(find_node(cluster, change.node))
        case c.SetGroupLimit():
            pass  # it changes only what the autoscaler does next
        case c.EditNode():
            cluster.put_nodes([_edited_node(cluster.nodes.items[find_node(cluster, change.node)], change)])


def _add_nodes(world: World, change: c.AddNodes) -> None:
    cluster = world.cluster
    model = change.template or find_model(cluster, change.like)
    numbers = count_from(len(cluster.nodes) - len(world.before.nodes) + 1)
    names = (name for number in numbers if (name := f"new-node-{number}") not in cluster.nodes.row)
    labels = (in_zone(model, change.labels[ZONE]) if ZONE in change.labels else {}) | change.labels
    nodes = add_nodes(cluster, [node_like(model, name, labels) for name in islice(names, change.count)])
    # A DaemonSet that is being simulated starts its own pods, from its template as it now is.
    if any(ref.qualified_kind == "DaemonSet" for ref in world.controllers):
        for row in np.flatnonzero(np.isin(cluster.node_of, nodes)).tolist():
            if world.workload(row) in world.controllers:
                cluster.remove(row)


def _edited_node(node: Node, change: c.EditNode) -> Node:
    return replace(
        node, status=replace(node.status, allocatable=node.status.allocatable | change.allocatable)
    )


def _ungate(world: World, change: c.Ungate) -> None:
    """Gates are the one thing here that can be changed on a pod itself."""
    cluster = world.cluster
    for row in members(cluster, find_workload(cluster, change.workload)):
        pod = cluster.pods.items[row]
        if pod.spec.scheduling_gates and cluster.node_of[row] == WAITING:
            world.rewrite(row, replace(pod, spec=edited(pod.spec, change)))


def _change_object(world: World, change: c.ObjectChange) -> None:
    cluster = world.cluster
    match change:
        case c.SetReplicas():
            controller = _editable(world, change.workload)
            if controller.ref.qualified_kind in ("Pod", "DaemonSet"):
                raise InvalidInput(f"{controller.ref} has no replica count to change")
            controller.replicas = change.replicas
        case c.SetUnavailable():
            controller = _editable(world, change.workload)
            controller.workload = edited_object(controller.workload, change)
        case c.RollBack():
            _roll_back(world, find_workload(cluster, change.workload))
        case c.Deploy():
            deploy(world, change.workload)
        case c.Evict():
            pod = find_object(cluster, Pod, change.pod)
            if pod.finished or cluster.node_of[cluster.pods.row(pod)] == GONE:
                raise InvalidInput(f"pod {pod.key} is not running or waiting, so it cannot be evicted")
            world.ask_to_evict(cluster.pods.row(pod))
        case c.SetBudget():
            budget = find_object(cluster, PodDisruptionBudget, change.budget)
            world.budgets.edited[budget.key] = edited_object(budget, change).spec
        case c.SetQuota():
            _set_quota(world, find_object(cluster, ResourceQuota, change.quota), change)
        case c.CopyStorageClass():
            model = find_object(cluster, StorageClass, change.like)
            cluster.volumes.put(replace(model, metadata=Metadata(change.name)))


def previous_revision(ref: ObjectRef, snapshot: Snapshot) -> ReplicaSet | None:
    """The newest earlier revision that has ready pods, or else the last. For a Rollout, its stable one."""
    deployment = snapshot.find(ref)
    earlier = revisions(deployment, snapshot)[:-1] if isinstance(deployment, Deployment | Rollout) else []
    if isinstance(deployment, Rollout):
        earlier = [each for each in earlier if each.name.endswith(f"-{deployment.status.stable_rs}")]
    return max(earlier, key=lambda each: (each.ready > 0, each.revision), default=None)


def _roll_back(world: World, ref: ObjectRef) -> None:
    previous = previous_revision(ref, world.cluster.snapshot)
    if previous is None:
        raise InvalidInput(f"the snapshot has no earlier ReplicaSet of {ref.name} to roll back to")
    template, controller = previous.spec.template, world.controller(ref)
    controller.roll_out(template, template.metadata.labels.get(controller.revision_label, ""))


def deploy(world: World, workload: Workload) -> None:
    existing = world.cluster.snapshot.find(workload.ref)
    controller = world.controller(workload.ref, None if existing else workload)
    controller.workload = workload
    # A manifest without a count leaves the present one alone, as it must under an autoscaler.
    if workload.spec.replicas is not None or not isinstance(existing, Deployment | Rollout | StatefulSet):
        controller.replicas = workload.wanted
    controller.roll_out(workload.spec.template)


def _set_quota(world: World, quota: ResourceQuota, change: c.SetQuota) -> None:
    world.population.quotas.raised[quota.key] |= change.hard
    for kind in (Deployment, StatefulSet):
        for workload in world.cluster.snapshot.within(kind, quota.namespace):
            world.controller(workload.ref)
