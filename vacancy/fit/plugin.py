"""What a scheduler plugin gives the profile."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from vacancy.cluster.pod import Pod
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.cluster import Cluster


class Dependence(IntEnum):
    """Which other pods matter to a pod under one plugin's rules, and to which it matters in turn."""

    NONE = 0
    SAME_NODE = 1
    OTHER_NODES = 2


class Plugin(NamedTuple):
    prepare: Callable[[Attempt], Filter | None]  # upstream's PreFilter; None skips the plugin
    dependence: Callable[[Pod, Cluster], Dependence]


def independent(pod: Pod, cluster: Cluster) -> Dependence:
    return Dependence.NONE
