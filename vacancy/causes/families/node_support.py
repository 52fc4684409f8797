"""Nodes that lack something of their own that the pod relies on: a kubelet feature, or a CSI driver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, WorkloadCause, need
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.declared_features import FeatureMissing
from vacancy.fit.filters.volume_limits import DriverMissing


@dataclass(frozen=True)
class NodeFeatureMissing(WorkloadCause):
    feature: str
    nodes: NodeNames

    code = "node-feature"
    role = Role.BLOCKER
    nodes_help = True
    rank = 36
    label = "a kubelet feature that nodes lack"
    advice = (
        Advice(
            "upgrade-kubelets {workload}",
            "Upgrade the kubelets before {workload} uses a new feature",
            "finding-gone",
        ),
    )
    lesson = ""

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._needs(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {self._needs(voice)}"

    def _needs(self, voice: Voice) -> str:
        return f"{need(voice)} the kubelet feature {self.feature}, which {voice.be()} not on {self.nodes}"


@rules.rejected_for(NodeFeatureMissing)
def _feature(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for each, nodes in found:
        if isinstance(each, FeatureMissing):
            node = pending.cluster.nodes.items[nodes.argmax()]
            evidence = [
                observe(node, "status.declaredFeatures"),
                observe(node, "status.nodeInfo.kubeletVersion"),
            ]
            yield Finding.of(
                NodeFeatureMissing(pending.workload, each.feature, pending.where(nodes)), evidence
            )


@dataclass(frozen=True)
class VolumeDriverMissing(WorkloadCause):
    """The subject is the CSIDriver."""

    nodes: NodeNames

    code = "volume-driver-missing"
    role = Role.BLOCKER
    nodes_help = True
    rank = 36
    shared = True
    label = "a CSI driver that nodes lack"
    advice = (
        Advice("run-csi-driver {subject}", "Run the node plugin of {subject} on every node", "finding-gone"),
    )
    lesson = ""

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self._needs(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s {self._needs(voice)}"

    def _needs(self, voice: Voice) -> str:
        return (
            f"volume {need(voice)} the CSI driver {self.subject.name}, which {voice.be()} not on {self.nodes}"
        )


@rules.rejected_for(VolumeDriverMissing)
def _driver(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for each, nodes in found:
        if isinstance(each, DriverMissing):
            driver = ObjectRef.of("CSIDriver", each.driver)
            csi_node = ObjectRef.of("CSINode", pending.cluster.nodes.names[nodes.argmax()])
            evidence = [
                derived(driver, "preventPodSchedulingIfMissing", "true"),
                derived(csi_node, each.driver, "not registered"),
            ]
            yield Finding.of(
                VolumeDriverMissing(driver, pending.where(nodes), workload=pending.workload), evidence
            )
