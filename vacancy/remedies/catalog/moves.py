"""Fixes that open a gap on a node by taking pods off it."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.room import Fragmentation, InsufficientResource
from vacancy.causes.families.terminating import TerminatingPods
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Deployment
from vacancy.fit.cluster import Cluster
from vacancy.fit.verdict import judge
from vacancy.fixes.fix import Fix
from vacancy.remedies.problem import PendingPods
from vacancy.remedies.registry import fix_for_pods
from vacancy.remedies.room import nearest_misses
from vacancy.simulate.changes import Cordon, Evict, Uncordon
from vacancy.simulate.eviction import hindrances
from vacancy.simulate.members import members

MOST_GAPS, MOST_MOVES = 3, 4


@fix_for_pods(InsufficientResource, Fragmentation, PodLimit, use="first")
def move_pods(pending: PendingPods) -> Fix | None:
    if len(pending.trial.unplaced) > MOST_GAPS or len(pending.pods) < len(pending.trial.unplaced):
        return None
    fork, gaps = pending.cluster.fork(), dict[int, list[int]]()
    for node, lacking in nearest_misses(pending.verdict, 5):
        attempt = fork.fork()
        if len(gaps) < len(pending.pods) and (
            rows := _open_gap(pending, attempt, node, lacking, [*gaps, node])
        ):
            fork, gaps[node] = attempt, rows
    if len(gaps) < len(pending.pods):
        return None
    names = [fork.nodes.names[node] for node in gaps]
    pods = sorted((fork.pods.items[row] for rows in gaps.values() for row in rows), key=lambda pod: pod.key)
    workloads = dict.fromkeys(pending.trial.world.workload(row) for rows in gaps.values() for row in rows)
    single = [ref.name for ref in workloads if pending.trial.world.wanted(ref) == 1]
    return Fix(
        kind="move-pods",
        aim="restore",
        rank=4 if single else 2,
        summary=f"Move {count(len(pods), 'pod')} off {listed(names)} to open a gap",
        objects=[*workloads, *(ObjectRef.of("Node", name) for name in names)],
        changes=[*map(Cordon, names), *(Evict(pod.key) for pod in pods), *map(Uncordon, names)],
        commands=[
            kubectl("cordon", *names),
            *_deletions(pods),
            *_waits(pending, list(workloads)),
            kubectl("uncordon", *names),
        ],
        risk=f"{listed(single)} will be down until its only pod starts again."
        if single
        else "Each moved pod restarts.",
    )


def _open_gap(
    pending: PendingPods, fork: Cluster, node: int, lacking: Amounts, closed: list[int]
) -> list[int]:
    """Move the fewest pods that will do, each to wherever it fits; or return none."""
    movable = [row for row in fork.rows_on(node) if _movable(pending, row)]
    elsewhere = ~np.isin(np.arange(len(fork.nodes)), closed)
    moved: list[int] = []

    def help_from(row: int) -> tuple[float, int]:
        held = fork.pods.amounts(row)
        return sum(min(held.get(name, 0) / need, 1) for name, need in lacking.items()), -sum(held.values())

    for _ in range(3 * MOST_MOVES):
        if not lacking or not movable or len(moved) == MOST_MOVES:
            break
        movable.remove(row := max(movable, key=help_from))
        pending.search.context.prover.effort += 1
        fork.remove(row)
        targets = np.flatnonzero(judge(fork.pods.items[row], fork, preempt=False).feasible & elsewhere)
        useful = len(targets) and help_from(row)[0] > 0
        fork.bind(row, int(targets[0]) if useful else node)
        if useful:
            moved.append(row)
            held = fork.pods.amounts(row)
            lacking = {name: left for name, need in lacking.items() if (left := need - held.get(name, 0)) > 0}
    return [] if lacking else moved


def _movable(pending: PendingPods, row: int) -> bool:
    world, pod = pending.trial.world, pending.cluster.pods.items[row]
    ref = world.workload(row)
    return (
        bool(pod.spec.node_name)
        and isinstance(workload := pending.cluster.snapshot.find(ref), Deployment)
        and workload.spec.selector is not None
        and not hindrances(pod, pending.cluster.snapshot)
        and not any(volume.attaches for volume in pod.spec.volumes)
        and all(map(world.population.ready, members(pending.cluster, ref)))
        and not (pod.terminating or world.budgets.covering(pod))
    )


def _deletions(pods: list[Pod], *options: str) -> Iterator[str]:
    for namespace, group in groupby(pods, lambda pod: pod.namespace):
        yield kubectl("delete", "pod", *(pod.name for pod in group), *options, namespace=namespace)


def _waits(pending: PendingPods, workloads: list[ObjectRef]) -> Iterator[str]:
    """The replacements must be placed before the node opens again, or they could take the gap back."""
    for workload in map(pending.cluster.snapshot.find, workloads):
        if isinstance(workload, Deployment):
            selector = ("-l", str(workload.spec.selector).replace(", ", ","))
            words = ("wait", "pod", *selector, "--for=condition=PodScheduled", "--timeout=60s")
            yield kubectl(*words, namespace=workload.namespace)


@fix_for_pods(TerminatingPods)
def finish_deletions(pending: PendingPods) -> Fix | None:
    if not pending.search.has(TerminatingPods):
        return None
    for node, _ in nearest_misses(pending.verdict, 50):
        leaving = (
            pod for pod in pending.cluster.pods_on(node) if pod.terminating and not pod.metadata.finalizers
        )
        if pods := sorted(leaving, key=lambda pod: pod.key):
            return Fix(
                kind="force-delete",
                aim="restore",
                rank=3,
                summary=f"Finish deleting {listed([pod.name for pod in pods], 2)} by force",
                objects=list(dict.fromkeys(workload_ref(pod, pending.cluster.snapshot) for pod in pods)),
                changes=[Evict(pod.key) for pod in pods],
                commands=list(_deletions(pods, "--force", "--grace-period=0", "--ignore-not-found")),
                risk="Their processes may still be running and holding data. Check the node first.",
            )
    return None
