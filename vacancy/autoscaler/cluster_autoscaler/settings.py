"""How this Cluster Autoscaler is configured."""

from dataclasses import dataclass

from vacancy.autoscaler.controller.flags import Flags
from vacancy.autoscaler.releases import Version
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef

GPU = "nvidia.com/gpu"
# Where a cloud's default differs from upstream's.
HOSTED_FLAGS = {"AKS": ("--skip-nodes-with-local-storage=false",)}


@dataclass(frozen=True)
class AutoscalerSettings:
    flags: Flags
    release: Version
    workload: ObjectRef  # its Deployment, if that is in view

    @property
    def cutoff(self) -> int:
        """It neither adds a node for a pod of lower priority, nor sees one that runs."""
        return int(self.flags.number("expendable-pods-priority-cutoff", -10))


def in_daemon_set(pod: Pod) -> bool:
    notes = pod.metadata.annotations
    return notes.daemonset_pod == "true" or (pod.daemon and notes.mirror is None)


def tied_to_node(pod: Pod) -> bool:
    return pod.daemon or in_daemon_set(pod)
