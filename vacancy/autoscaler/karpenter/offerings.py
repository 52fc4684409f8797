"""Where and how a pool's nodes can be bought: the labels that its class and its cloud decide."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from vacancy.autoscaler.interface import distinct
from vacancy.autoscaler.karpenter.requirements import (
    ANYTHING,
    CAPACITY_TYPE,
    OS,
    WINDOWS_BUILD,
    ZONE_ID,
    Requirements,
    normalised,
)
from vacancy.cluster.karpenter import EC2NodeClass, NodeClass
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import REGION, ZONE, Node
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.storage import PersistentVolume

OFFERING_KEYS = (OS, WINDOWS_BUILD, REGION, ZONE, ZONE_ID, CAPACITY_TYPE)
_BUILDS = {"windows2019": "10.0.17763", "windows2022": "10.0.20348", "windows2025": "10.0.26100"}


class Offerings(NamedTuple):
    each: list[Labels]  # the one that Karpenter prefers first
    zones_known: bool
    unknown: frozenset[str]  # keys whose values the snapshot does not show

    def meeting(self, requirements: Requirements, keys: Iterable[str] = OFFERING_KEYS) -> list[Labels]:
        tests = [(key, requirements[key]) for key in keys if key in requirements and key not in self.unknown]
        return [
            labels for labels in self.each if all(values.accepts(labels.get(key)) for key, values in tests)
        ]

    def values(self, key: str) -> list[str]:
        return distinct(labels.get(key, "") for labels in self.each)

    def with_zone(self, zone: str) -> "Offerings":
        """As if the class had a subnet there, and nowhere else."""
        moved = ({k: v for k, v in labels.items() if k != ZONE_ID} | {ZONE: zone} for labels in self.each)
        return Offerings(
            list({each[CAPACITY_TYPE]: each for each in moved}.values()), True, self.unknown | {ZONE_ID}
        )


class Geography:
    """What the cluster's nodes and volumes show of its cloud."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def offerings(self, node_class: EC2NodeClass | NodeClass | None, pool: Requirements) -> Offerings:
        subnets = {
            each.zone: each.zone_id for each in (node_class.status.subnets if node_class else ()) if each.zone
        }
        named = pool.get(ZONE, ANYTHING).choices
        ids = {
            zone: subnets.get(zone) or self._ids.get(zone, "")
            for zone in sorted(subnets or named or self._zones)
        }
        family = node_class.spec.family if node_class else ""
        windows = family.startswith("windows") if family else pool.get(OS, ANYTHING).choices == ["windows"]
        shared = {
            OS: "windows" if windows else "linux",
            WINDOWS_BUILD: _BUILDS.get(family, ""),
            REGION: self._region,
        }
        each = [
            {
                key: value
                for key, value in (shared | {ZONE: zone, ZONE_ID: zone_id, CAPACITY_TYPE: sold}).items()
                if value
            }
            for sold in ("spot", "on-demand")
            for zone, zone_id in (ids or {"": ""}).items()
        ]
        known = {
            ZONE: ids,
            ZONE_ID: ids and all(ids.values()),
            REGION: self._region,
            WINDOWS_BUILD: family or not windows,
        }
        return Offerings(each, bool(subnets), frozenset(key for key, shown in known.items() if not shown))

    @cached_property
    def _region(self) -> str:
        regions = distinct(node.labels.get(REGION, "") for node in self._snapshot.all(Node))
        return regions[0] if len(regions) == 1 else ""

    @cached_property
    def _ids(self) -> dict[str, str]:
        return {
            node.zone: node.labels[ZONE_ID] for node in self._snapshot.all(Node) if ZONE_ID in node.labels
        }

    @cached_property
    def _zones(self) -> list[str]:
        """Where the cluster has nodes or volumes: the best guess at a pool that names no zones."""
        selectors = (volume.spec.node_affinity.required for volume in self._snapshot.all(PersistentVolume))
        terms = (term for selector in filter(None, selectors) for term in selector.node_selector_terms)
        rules = map(normalised, {rule for term in terms for rule in term.match_expressions})
        of_volumes = (zone for rule in rules if rule.key == ZONE for zone in rule.values)
        return distinct([*(node.labels.get(ZONE, "") for node in self._snapshot.all(Node)), *of_volumes])
