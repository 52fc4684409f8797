"""A group with no node to copy, which Cluster Autoscaler judges by the cloud's description of it.

A snapshot lacks that description. The group's id still shows a label or two, and the pod shows what the
description must hold.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from vacancy.autoscaler import releases
from vacancy.autoscaler.causes import GroupReason
from vacancy.autoscaler.cloud_commands import MACHINE_GROUP, tag_command
from vacancy.autoscaler.cluster_autoscaler.membership import gke_pool, short_name
from vacancy.autoscaler.cluster_autoscaler.settings import GPU, AutoscalerSettings
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import BETA_REGION, BETA_ZONE, HOSTNAME, INSTANCE_TYPE, REGION, ZONE
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, PODS, STORAGE
from vacancy.cluster.selectors import NodeSelector, Requirement, equalities, terms_of
from vacancy.cluster.wording import listed
from vacancy.fit.cluster import Cluster
from vacancy.fixes.fix import Fix

_TAG, _NOTE = "k8s.io/cluster-autoscaler/node-template/", "capacity.cluster-autoscaler.kubernetes.io/"
# The labels that each provider gives a template, whatever the tags.
_ANYWHERE = frozenset({HOSTNAME, "kubernetes.io/arch", "kubernetes.io/os"})
_AWS = _ANYWHERE | {INSTANCE_TYPE, REGION, ZONE}
_AZURE = _AWS | {BETA_REGION, BETA_ZONE, "topology.disk.csi.azure.com/zone"}
_AZURE |= {f"beta.kubernetes.io/{name}" for name in ("arch", "os", "instance-type")}


class _Demand(NamedTuple):
    code: str
    source: str  # in words
    terms: Sequence[Sequence[Requirement]]  # any one will do


@dataclass
class EmptyGroup:
    id: str
    settings: AutoscalerSettings
    on_aws: bool

    @cached_property
    def _labels(self) -> Labels:
        """Those that its id gives away."""
        name = short_name(self.id)
        if zone := gke_pool(self.id)[1]:
            return dict.fromkeys((ZONE, BETA_ZONE, "topology.gke.io/zone"), zone)
        if name != self.id and self.id.startswith("eks-"):
            return {"eks.amazonaws.com/nodegroup": name}
        if name != self.id and self.id.startswith("aks-"):
            return dict.fromkeys(("agentpool", "kubernetes.azure.com/agentpool"), name)
        return {}

    def misfits(self, pod: Pod, cluster: Cluster) -> Iterator[GroupReason]:
        """Those that hold whatever else the description says."""
        for demand in _demands(pod, cluster):
            if demand.terms and all(broken := [self._broken(term) for term in demand.terms]):
                rule = next(filter(None, broken))
                summary = f"{demand.source} needs {rule}; the group's nodes have {self._labels[rule.key]}."
                yield GroupReason(demand.code, summary)

    def _broken(self, term: Sequence[Requirement]) -> Requirement | None:
        known = (rule for rule in term if rule.key in self._labels)
        return next((rule for rule in known if not rule.accepts(self._labels[rule.key])), None)

    def note(self, pod: Pod, cluster: Cluster) -> str:
        note = "It has no node to copy, so the autoscaler goes by the cloud's description of it"
        if not (tags := self._tags(pod, cluster)):
            return f"{note}, which is not in the snapshot."
        managed = "eks.amazonaws.com/nodegroup" in self._labels and any("/label/" in key for key in tags)
        pairs = listed(f"{key}={value}" for key, value in tags.items())
        return f"{note}, which for this pod must include {pairs}." + (
            " If it may call eks:DescribeNodegroup, the node group's own labels count too." * managed
        )

    def tagging(self, title: str, pod: Pod, cluster: Cluster) -> Fix | None:
        if not (tags := self._tags(pod, cluster)):
            return None
        on_aws = next(iter(tags)).startswith(_TAG)
        return Fix(
            kind="describe-empty-group",
            aim="restore",
            summary=f"If the nodes of {title} would suit the pod, tell the autoscaler so: "
            + listed(f"{key}={value}" for key, value in tags.items()),
            commands=[tag_command(self.id, tags)] if on_aws else [],
            unsimulated=["The group has no node, and a snapshot does not hold its tags or its machine type."],
            risk="This only describes the nodes. If it is untrue, the group grows and the pod still waits.",
        )

    def _tags(self, pod: Pod, cluster: Cluster) -> dict[str, str]:
        """What it must declare to be grown for this pod. A value that only the user knows is $NAMED."""
        terms = (next((t for t in each.terms if not self._broken(t)), ()) for each in _demands(pod, cluster))
        labels = {
            rule.key: rule.values[0]
            if rule.operator == "In" and len(rule.values) == 1
            else _variable(rule.key)
            for term in terms
            for rule in term
            if not rule.accepts(None) and rule.key not in self._labels
        }
        resources = [name for name, size in cluster.pods.needs(pod).items() if size]
        if MACHINE_GROUP.fullmatch(self.id):
            return _annotations({k: v for k, v in labels.items() if k not in _ANYWHERE}, resources)
        # The machine type gives these.
        resources = [name for name in resources if name not in (CPU, MEMORY, PODS, GPU)]
        # AKS and GKE, which run the autoscaler themselves, hand it each pool's own configuration.
        if self.id.endswith("-vmss") and self.settings.workload:
            tags = _cloud_tags(labels, _AZURE, [name for name in resources if name != STORAGE])
            return {key.replace("_", "~2").replace("/", "_"): value for key, value in tags.items()}
        knows_zone = self.settings.release >= releases.KNOWS_DISK_ZONE
        generic = _AWS | ({"topology.ebs.csi.aws.com/zone"} if knows_zone else set())
        return _cloud_tags(labels, generic, resources) if self.on_aws else {}


def _demands(pod: Pod, cluster: Cluster) -> Iterator[_Demand]:
    yield _Demand("node-selector", "The pod", [equalities(pod.spec.node_selector or {})])
    yield _Demand("node-selector", "The pod", _terms(pod.spec.affinity.node_affinity.required))
    for claim in cluster.volumes.claims_of(pod):
        if volume := cluster.volumes.volume(claim.spec.volume_name):
            terms = _terms(volume.spec.node_affinity.required)
            yield _Demand("volume-zone", f"The volume of claim {claim.name}", terms)


def _terms(required: NodeSelector | None) -> list[Sequence[Requirement]]:
    return [term.match_expressions for term in terms_of(required)]


def _cloud_tags(labels: Labels, generic: frozenset[str], resources: Sequence[str]) -> dict[str, str]:
    tags = {f"{_TAG}label/{key}": value for key, value in labels.items() if key not in generic}
    return tags | {f"{_TAG}resources/{name}": _variable(name) for name in resources}


def _annotations(labels: Labels, resources: Sequence[str]) -> dict[str, str]:
    """Cluster API's. CPU, memory and GPUs usually come from the machine template."""
    notes = {f"{_NOTE}labels": ",".join(f"{key}={value}" for key, value in labels.items())} if labels else {}
    return notes | ({f"{_NOTE}ephemeral-disk": _variable(STORAGE)} if STORAGE in resources else {})


def _variable(name: str) -> str:
    return "$NODE_" + re.sub(r"[^A-Z0-9]", "_", name.rpartition("/")[2].upper())
