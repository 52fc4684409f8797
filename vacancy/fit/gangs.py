"""A verdict is on one pod, so it cannot speak for a pod that starts only with its gang."""

from vacancy.cluster.evidence import Gap
from vacancy.cluster.gangs import AnyPodGroup, group_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot

IN_A_GANG = Gap(
    "gang-scheduled",
    "Pods of a gang start together or not at all, and their scheduler's own policies are not simulated.",
)


def in_a_gang(pod: Pod, snapshot: Snapshot) -> bool:
    """A pod group that was not collected may be one."""
    if (ref := group_ref(pod)) is None:
        return False
    group = snapshot.find(ref)
    return not isinstance(group, AnyPodGroup) or group.minimum > 1
