"""Every difference between kube-scheduler releases."""

import re
from dataclasses import dataclass
from typing import Literal

from vacancy.cluster.devices import DeviceClass
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.requests import ResizeRules
from vacancy.cluster.snapshot import Snapshot

Version = tuple[int, int, int]
OLDEST, NEWEST = (1, 29), (1, 36)  # the releases that are tested against a real scheduler
NEWEST_READ = (1, 37)  # modelled from its source and changelog alone
ASSUMED = (1, 34, 3)


@dataclass(frozen=True)
class Release:
    version: Version
    source: Literal["server", "kubelet", "assumed"] = "server"

    @staticmethod
    def of(snapshot: Snapshot) -> "Release":
        if server := _parse(snapshot.server_version):
            return Release(server)
        kubelets = {node.status.node_info.kubelet_version for node in snapshot.all(Node)}
        # The control plane is never older than a kubelet.
        newest = max(filter(None, map(_parse, kubelets)), default=None)
        has_devices = any(each.api_version == "resource.k8s.io/v1" for each in snapshot.all(DeviceClass))
        if has_devices and newest and newest < (1, 34):  # no older server has that API
            newest = None
        return Release(newest, "kubelet") if newest else Release(ASSUMED, "assumed")

    def __str__(self) -> str:
        return ".".join(map(str, self.version))

    def gaps(self) -> list[Gap]:
        gaps = []
        if self.source != "server":
            guess = "the newest kubelet's" if self.source == "kubelet" else "assumed"
            summary = f"The server's version is unknown, so verdicts follow {self} ({guess})."
            gaps.append(Gap("version-unknown", summary, f"{kubectl('version', '-o', 'json')} > version.json"))
        if self.version[:2] == NEWEST_READ:
            summary = f"Verdicts for Kubernetes {self} follow its source, and are not tested against it."
            gaps.append(Gap("version-untested", summary))
        elif not OLDEST <= self.version[:2] <= NEWEST:
            known = "oldest" if self.version[:2] < OLDEST else "newest"
            summary = f"Kubernetes {self} is outside the tested releases; verdicts follow the {known} known."
            gaps.append(Gap("version-untested", summary))
        return gaps

    @property
    def names_taints(self) -> bool:
        return self.version < (1, 34, 2)

    @property
    def volume_affinity_reason(self) -> str:
        if self.version < (1, 33):
            return "node(s) had volume node affinity conflict"
        return "node(s) didn't match PersistentVolume's node affinity"

    @property
    def claim_in_use_reason(self) -> str:
        if self.version < (1, 34):
            return (
                "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
            )
        return (
            "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
            "already in-use by another pod"
        )

    @property
    def resize_rules(self) -> ResizeRules:
        return ResizeRules(sum(self.version >= since for since in ((1, 33), (1, 36), (1, 37))))

    @property
    def oversize_is_unresolvable(self) -> bool:
        return self.version >= (1, 34)

    @property
    def sidecars_hold_ports(self) -> bool:
        return self.version >= (1, 34)

    @property
    def has_dynamic_resources(self) -> bool:
        return self.version >= (1, 34)

    @property
    def skips_unusable_pools(self) -> bool:
        return self.version >= (1, 35)

    @property
    def serves_extended_resources(self) -> bool:
        return self.version >= (1, 36)

    @property
    def all_skips_full_devices(self) -> bool:
        return self.version < (1, 37)

    @property
    def explains_selector_errors(self) -> bool:
        return self.version >= (1, 37)

    @property
    def reports_undone_deallocation(self) -> bool:
        """Whether the message says that DynamicResources' PostFilter had nothing to do."""
        return (1, 34) <= self.version < (1, 37)

    @property
    def reports_preemption(self) -> bool:
        return self.version >= (1, 37)

    @property
    def checks_declared_features(self) -> bool:
        return self.version >= (1, 36)

    @property
    def matches_volume_attributes(self) -> bool:
        return self.version >= (1, 34)

    @property
    def counts_volume_attachments(self) -> bool:
        return self.version >= (1, 32)

    @property
    def reads_volume_limits_from_nodes(self) -> bool:
        return self.version < (1, 32)

    @property
    def local_volumes_narrow(self) -> bool:
        return self.version < (1, 31)

    @property
    def preempts_outside_narrowed_set(self) -> bool:
        return self.version < (1, 29, 5)

    @property
    def preempts_after_conflict(self) -> bool:
        return self.version < (1, 30)

    @property
    def negative_namespace_selectors_match_all(self) -> bool:
        return self.version >= (1, 36)

    @property
    def narrowed_out_reason(self) -> str | None:
        """How the message counts nodes that a PreFilter left out; None if it omits them."""
        if self.version in ((1, 29, 5), (1, 30, 0), (1, 30, 1)):
            return "node is filtered out by the prefilter result"
        return "node(s) didn't satisfy plugin(s) [NodeAffinity]" if self.version >= (1, 32) else None


def _parse(text: str) -> Version | None:
    found = re.match(r"v?([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,4}))?", text)
    return (int(found[1]), int(found[2]), int(found[3] or 0)) if found else None
