"""What hinders moving a pod. These are facts: each autoscaler and plan picks those that it honours.

Budgets are in `budgets.py`, as they depend on other pods.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from enum import Enum, auto

from vacancy.cluster.durations import age, duration
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Job, ReplicaSet, StatefulSet
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import LEAST, Strategy

_BUILT_IN = {kind.__name__: kind for kind in (ReplicaSet, StatefulSet, Job)}


class Hindrance(Enum):
    NO_CONTROLLER = auto()
    CONTROLLER_GONE = auto()
    CUSTOM_CONTROLLER = auto()  # not one of Kubernetes' own
    SYSTEM_POD = auto()  # in kube-system
    NOT_SAFE_TO_EVICT = auto()  # safe-to-evict: "false"
    RUNS_TO_COMPLETION = auto()  # safe-to-evict: on-completion
    DO_NOT_DISRUPT = auto()  # "true", or a duration that has not run out since the pod started
    DO_NOT_EVICT = auto()  # its name before Karpenter 1.0
    LOCAL_STORAGE = auto()  # see `local_volumes`


def hindrances(pod: Pod, snapshot: Snapshot) -> set[Hindrance]:
    notes = pod.metadata.annotations
    found = {
        Hindrance.SYSTEM_POD: pod.namespace == "kube-system",
        Hindrance.NOT_SAFE_TO_EVICT: notes.safe_to_evict == "false",
        Hindrance.RUNS_TO_COMPLETION: notes.safe_to_evict == "on-completion",
        Hindrance.DO_NOT_DISRUPT: _do_not_disrupt(pod, snapshot),
        Hindrance.DO_NOT_EVICT: notes.do_not_evict == "true",
        Hindrance.LOCAL_STORAGE: bool(local_volumes(pod)),
    }
    return {each for each, holds in found.items() if holds}.union(_of_controller(pod, snapshot))


def marked_safe(pod: Pod) -> bool:
    """Its owner has said that it may be moved, whatever it would lose."""
    return pod.metadata.annotations.safe_to_evict == "true"


def local_volumes(pod: Pod) -> list[str]:
    """The volumes whose data stays on the node's disk, unless the pod says that they may be lost."""
    spared = (pod.metadata.annotations.safe_local_volumes or "").split(",")
    return [
        volume.name
        for volume in pod.spec.volumes
        if volume.host_path is not None or (volume.empty_dir and volume.empty_dir.medium != "Memory")
        if volume.name not in spared
    ]


def _do_not_disrupt(pod: Pod, snapshot: Snapshot) -> bool:
    note = pod.metadata.annotations.do_not_disrupt
    if note and (length := duration(note)):
        return (age(pod.status.start_time, snapshot) or timedelta()) < length
    return note == "true"


def _of_controller(pod: Pod, snapshot: Snapshot) -> Iterator[Hindrance]:
    if (owner := pod.controller) is None:
        yield Hindrance.NO_CONTROLLER
    elif pod.daemon or owner.kind == "ReplicationController":
        return
    elif (kind := _BUILT_IN.get(owner.kind)) is None or "." in owner.api_version.partition("/")[0]:
        yield Hindrance.CUSTOM_CONTROLLER
    elif snapshot.knows(kind, pod.namespace) and snapshot.get(kind, owner.name, pod.namespace) is None:
        yield Hindrance.CONTROLLER_GONE


def move_off(
    fork: Cluster, nodes: Sequence[int], rows: Sequence[int], strategy: Strategy = LEAST
) -> list[int]:
    """Remove the nodes, and place these pods elsewhere in this order. Returns those that find no place.

    This is how an autoscaler rehearses a removal: the same pods move, none preempts and no budget is asked.
    `World.drain` is the real thing.
    """
    for row in rows:
        fork.bind(row, WAITING)
    fork.remove_nodes(nodes)
    placed = set(place(fork, rows, strategy))
    return [row for row in rows if row not in placed]
