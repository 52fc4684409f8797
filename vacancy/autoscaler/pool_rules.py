"""The labels that a pool's nodes can have: its own requirements, and what its class and its cloud add."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from vacancy.autoscaler.choices import CAPACITY_TYPE, OS, Rules, by_key, plain
from vacancy.autoscaler.instances import ARCH
from vacancy.autoscaler.pool_health import AnyClass, class_of
from vacancy.autoscaler.supply import distinct
from vacancy.cluster.karpenter import NODEPOOL, NodePool
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import REGION, ZONE, Node
from vacancy.cluster.selectors import Requirement, equalities
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.storage import PersistentVolume


class PoolRules(NamedTuple):
    rules: Rules
    zones_known: bool


class Rulebook:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def of(self, pool: NodePool, *, auto_mode: bool) -> PoolRules:
        template, node_class = pool.spec.template, class_of(pool, self._snapshot)
        labels = template.metadata.labels | _fixed_labels(pool, auto_mode) | self._region
        own = (*map(plain, template.spec.requirements), *equalities(labels))
        sold = Requirement(CAPACITY_TYPE, "In", ("on-demand", "spot", "reserved"))
        rules = by_key([*own, sold, *(_class_rules(node_class) if node_class else ())], auto_mode)
        rules.setdefault(OS, equalities({OS: "linux"}))
        known = any(rule.operator == "In" for rule in rules.get(ZONE, ()))
        if not known and self._zones:
            rules[ZONE] = (*rules.get(ZONE, ()), Requirement(ZONE, "In", self._zones))
        return PoolRules(rules, known)

    @cached_property
    def _region(self) -> Labels:
        regions = distinct(node.labels.get(REGION, "") for node in self._snapshot.all(Node))
        return {REGION: regions[0]} if len(regions) == 1 else {}

    @cached_property
    def _zones(self) -> tuple[str, ...]:
        """Where the cluster has nodes or volumes: the best guess at a pool that names no zones."""
        selectors = (volume.spec.node_affinity.required for volume in self._snapshot.all(PersistentVolume))
        terms = (term for selector in filter(None, selectors) for term in selector.node_selector_terms)
        rules = by_key({rule for term in terms for rule in term.match_expressions}).get(ZONE, ())
        of_volumes = (zone for rule in rules for zone in rule.values)
        return tuple(distinct([*(node.zone for node in self._snapshot.all(Node)), *of_volumes]))


def _fixed_labels(pool: NodePool, auto_mode: bool) -> Labels:
    reference = pool.spec.template.spec.node_class_ref
    group = reference.group or reference.api_version.partition("/")[0]
    return {
        NODEPOOL: pool.name,
        f"{group}/{reference.kind.lower()}": reference.name,
        "karpenter.sh/registered": "true",
        "karpenter.sh/initialized": "true",
    } | ({"eks.amazonaws.com/compute-type": "auto"} if auto_mode else {})


def _class_rules(node_class: AnyClass) -> Iterator[Requirement]:
    if family := node_class.spec.family.removeprefix("custom"):
        yield Requirement(OS, "In", ("windows" if family.startswith("windows") else "linux",))
    if zones := distinct(subnet.zone for subnet in node_class.status.subnets):
        yield Requirement(ZONE, "In", tuple(zones))
    architectures = [
        [
            value
            for rule in image.requirements
            if (rule.key, rule.operator) == (ARCH, "In")
            for value in rule.values
        ]
        for image in node_class.status.amis
    ]
    if architectures and all(architectures):
        yield Requirement(ARCH, "In", tuple(distinct(name for names in architectures for name in names)))
