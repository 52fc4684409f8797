"""What hinders moving a pod. These are facts: each autoscaler and plan picks those that it honours.

Budgets are in `budgets.py`, as they depend on other pods.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import compress

from vacancy.cluster.durations import duration, older
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Job, ReplicaSet, StatefulSet
from vacancy.fit.arrays import ints
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import LEAST, Strategy

_BUILT_IN = {kind.__name__: kind for kind in (ReplicaSet, StatefulSet, Job)}


class Hindrance(Enum):
    NO_CONTROLLER = auto()
    OWNER_UNKNOWN = auto()  # known only from its node's description
    CONTROLLER_GONE = auto()
    CUSTOM_CONTROLLER = auto()  # not one of Kubernetes' own
    SYSTEM_POD = auto()  # in kube-system
    NOT_SAFE_TO_EVICT = auto()  # safe-to-evict: "false"
    RUNS_TO_COMPLETION = auto()  # safe-to-evict: on-completion
    DO_NOT_DISRUPT = auto()  # "true", or a duration that has not run out since the pod started
    DO_NOT_EVICT = auto()  # its name before Karpenter 1.0
    LOCAL_STORAGE = auto()  # see `local_volumes`
    HOST_PATH = auto()  # the kind of local storage that would outlast the pod


def hindrances(pod: Pod, snapshot: Snapshot) -> set[Hindrance]:
    return {*_of_controller(pod, snapshot), *_of_annotations(pod, snapshot), *_of_place(pod)}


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


def _of_place(pod: Pod) -> Iterator[Hindrance]:
    if pod.namespace == "kube-system":
        yield Hindrance.SYSTEM_POD
    if names := local_volumes(pod):
        yield Hindrance.LOCAL_STORAGE
        if any(volume.host_path is not None and volume.name in names for volume in pod.spec.volumes):
            yield Hindrance.HOST_PATH


def _of_annotations(pod: Pod, snapshot: Snapshot) -> Iterator[Hindrance]:
    notes = pod.metadata.annotations
    if notes.safe_to_evict == "false":
        yield Hindrance.NOT_SAFE_TO_EVICT
    if notes.safe_to_evict == "on-completion":
        yield Hindrance.RUNS_TO_COMPLETION
    if notes.do_not_evict == "true":
        yield Hindrance.DO_NOT_EVICT
    length = notes.do_not_disrupt and duration(notes.do_not_disrupt)
    if notes.do_not_disrupt == "true" or (length and not older(pod.status.start_time, length, snapshot)):
        yield Hindrance.DO_NOT_DISRUPT


def _of_controller(pod: Pod, snapshot: Snapshot) -> Iterator[Hindrance]:
    if (owner := pod.controller) is None:
        yield Hindrance.OWNER_UNKNOWN if pod.tabled else Hindrance.NO_CONTROLLER
    elif kind := _BUILT_IN.get(owner.qualified_kind):
        if snapshot.get(kind, owner.name, pod.namespace) is None and snapshot.knows(kind, pod.namespace):
            yield Hindrance.CONTROLLER_GONE
    elif owner.qualified_kind not in ("DaemonSet", "Node", "ReplicationController"):
        yield Hindrance.CUSTOM_CONTROLLER


def move_off(
    fork: Cluster, nodes: Sequence[int], rows: Sequence[int], strategy: Strategy = LEAST
) -> list[int]:
    """Remove the nodes, and place these pods elsewhere in this order. Returns those that find no place.

    This is how an autoscaler rehearses a removal: the same pods move, none preempts and no budget is asked.
    `World.drain` is the real thing.
    """
    fork.remove_nodes(nodes)
    for row in compress(rows, fork.node_of[ints(rows)] != WAITING):
        fork.bind(row, WAITING)
    placed = set(place(fork, rows, strategy))
    return [row for row in rows if row not in placed]
