"""Cluster Autoscaler behind the common interface."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from vacancy.autoscaler.clock import ago
from vacancy.autoscaler.cloud_commands import on_autopilot
from vacancy.autoscaler.cluster_autoscaler.groups import GroupReader, lists_groups
from vacancy.autoscaler.cluster_autoscaler.settings import HOSTED_FLAGS, AutoscalerSettings
from vacancy.autoscaler.cluster_autoscaler.status import Status, statuses
from vacancy.autoscaler.controller.flags import Flags
from vacancy.autoscaler.controller.health import health
from vacancy.autoscaler.controller.installation import (
    Installation,
    Signature,
    find_installation,
    workloads_listed,
)
from vacancy.autoscaler.controller.presence import HEARTBEAT
from vacancy.autoscaler.events import CURRENT
from vacancy.autoscaler.interface import Autoscaler, NodeGroup
from vacancy.autoscaler.releases import NEWEST, version
from vacancy.autoscaler.results import Controller
from vacancy.cluster.autoscaling import ConfigMap
from vacancy.cluster.durations import older
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.snapshot import Snapshot

NAME = "Cluster Autoscaler"
# Autopilot's nodes begin with gk3, and the pools that GKE creates by itself with nap.
_AUTO_PROVISIONED = re.compile(r"(?:^|/instanceGroups/)(?:gk3-|gke-[\w-]*-nap-)")


class ClusterAutoscaler(Autoscaler):
    signature = Signature(
        product="cluster-autoscaler",
        name=NAME,
        image=re.compile(r"cluster-autoscaler(?:-(?:amd64|arm64|fips))?(?:[:@]|$)"),
        app_name=re.compile(r"(?:.*-)?cluster-autoscaler"),  # its chart puts the cloud first
        lease="cluster-autoscaler",
        reporters=("cluster-autoscaler",),
        own_reasons=("NotTriggerScaleUp", "TriggeredScaleUp"),
    )
    group_noun = "node group"
    records_every_reason = True

    @cached_property
    def statuses(self) -> list[Status]:
        return statuses(self.snapshot)

    @cached_property
    def settings(self) -> AutoscalerSettings:
        installed = self.presence.installation
        flags = installed.flags if installed else Flags(HOSTED_FLAGS.get(self.presence.host, ()))
        # Its releases follow Kubernetes'.
        release = version(installed.tag if installed else "") or version(self.snapshot.server_version)
        return AutoscalerSettings(flags, release or NEWEST, installed.ref if installed else CLUSTER)

    def controllers(self) -> Iterator[Controller]:
        presence = self.presence
        if installation := presence.installation:
            yield (own := self._installed(installation))
            # One that is scaled to zero may have been replaced by the cloud's.
            if own.state == "scaled-to-zero" and presence.host and (beat := self._heartbeat()):
                yield presence.beating(beat)
        elif beat := self._heartbeat():
            yield presence.beating(beat)
        elif node := next(filter(on_autopilot, self.snapshot.all(Node)), None):
            yield presence.beating(observe(node, "metadata.name"))  # Autopilot cannot be without one
        elif self._removed():
            yield presence.missing([status.source for status in self.statuses], certain=False)
        elif self.statuses or presence.events.all:
            yield presence.invisible()
        elif presence.host and not self.snapshot.knows(ConfigMap, "kube-system"):
            presence.gaps.append(
                self._status_gap(f"{presence.host} hides its autoscaler's pod; only its status shows it.")
            )

    def _installed(self, installation: Installation) -> Controller:
        controller = health(installation, self.snapshot)
        self.presence.diagnose(controller, installation, ())
        # It embeds the scheduler of its own minor release.
        own, cluster = version(installation.tag), version(self.snapshot.server_version)
        if own and cluster and own[:2] != cluster[:2]:
            runs = f"the cluster runs {cluster[0]}.{cluster[1]}"
            controller.summary += f" It is built for Kubernetes {own[0]}.{own[1]}, and {runs}."
        return controller

    def _heartbeat(self) -> Evidence | None:
        fresh = (each for each in self.statuses if not older(each.time, HEARTBEAT, self.snapshot))
        written = (
            derived(s.source.ref, "status written", ago(s.time, self.snapshot), "inferred") for s in fresh
        )
        return self.presence.fresh_lease() or next(written, None) or self.presence.fresh_event()

    def _removed(self) -> bool:
        """One that runs outside the cluster may only be slow, or its status collected before the rest."""
        if not (self.statuses and all(older(each.time, CURRENT, self.snapshot) for each in self.statuses)):
            return False
        notes = [node.metadata.annotations for node in self.snapshot.all(Node)]
        elsewhere = self.presence.host or any(each.machine or each.openshift_machine for each in notes)
        return bool(notes) and not elsewhere and workloads_listed(self.snapshot)

    def groups(self, controllers: dict[str, Controller]) -> Sequence[NodeGroup]:
        reader = GroupReader(self.presence, controllers[NAME], self.settings, self.statuses)
        if not controllers[NAME].down:
            unseen = self._status_gap(
                f"Without {NAME}'s status, its groups and their limits are not all known."
            )
            self.presence.gaps += [*([] if lists_groups(self.statuses) else [unseen]), *reader.gaps()]
        return reader.groups

    def lists_every_group(self) -> bool:
        return lists_groups(self.statuses) and not self._creates_groups

    def creator(self) -> str:
        return "GKE" if self._creates_groups else ""

    @cached_property
    def _creates_groups(self) -> bool:
        names = (
            *(group.id for status in self.statuses for group in status.groups),
            *(node.name for node in self.snapshot.all(Node) if self.presence.host == "GKE"),
            *(
                part
                for event in self.presence.events.current("TriggeredScaleUp")
                for part in event.message.split()
            ),
        )
        return any(map(_AUTO_PROVISIONED.search, names))

    def assumptions(self) -> Iterator[str]:
        if not self.presence.installation:
            yield f"{NAME}'s flags cannot be seen, so its defaults are assumed."
        if self._creates_groups:
            yield "GKE creates node pools as they are needed here, and those are not simulated."
        elif self.presence.host == "GKE":
            yield "Node auto-provisioning is off, since no pool appears to have come from it."

    def _status_gap(self, summary: str) -> Gap:
        flags = self.settings.flags
        words = ("get", "configmap", _status_map(flags), "-o", "json")
        command = kubectl(*words, namespace=flags.text("namespace", "kube-system"))
        return Gap("autoscaler-status-unseen", summary, f"{command} > autoscaler-status.json")


def status_map_name(snapshot: Snapshot) -> str:
    installation = find_installation(snapshot, ClusterAutoscaler.signature)
    return _status_map(installation.flags if installation else Flags())


def _status_map(flags: Flags) -> str:
    return flags.text("status-config-map-name", "cluster-autoscaler-status")
