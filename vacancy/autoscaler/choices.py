"""Karpenter's requirements: which values of each label a pool and a pod both accept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from vacancy.autoscaler.instances import ARCH, PREFIX
from vacancy.cluster.karpenter import PoolRequirement
from vacancy.cluster.node import BETA_REGION, BETA_ZONE, INSTANCE_TYPE, REGION, ZONE
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.selectors import Requirement, equalities

ANY = "any"  # stands for whatever value Karpenter would make up
OS = "kubernetes.io/os"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
ALIASES = {
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    BETA_REGION: REGION,
    BETA_ZONE: ZONE,
    "topology.ebs.csi.aws.com/zone": ZONE,
    "topology.ebs.csi.eks.amazonaws.com/zone": ZONE,
    "topology.disk.csi.azure.com/zone": ZONE,
}
AUTO_MODE_PREFIX = "eks.amazonaws.com/instance-"
_PROVIDER_PREFIXES = (PREFIX, "karpenter.k8s.aws/capacity-reservation")
_PROVIDER_KEYS = (ZONE, REGION, "topology.k8s.aws/zone-id", "node.kubernetes.io/windows-build")

Rules = dict[str, tuple[Requirement, ...]]


def left_to_provider(key: str) -> bool:
    """A pool need not mention these labels for its nodes to have them."""
    return key in _PROVIDER_KEYS or key.startswith(_PROVIDER_PREFIXES)


def canonical_key(key: str, auto_mode: bool) -> str:
    if auto_mode and key.startswith(AUTO_MODE_PREFIX):
        return PREFIX + key.removeprefix(AUTO_MODE_PREFIX)
    return ALIASES.get(key, key)


def by_key(requirements: Iterable[Requirement], auto_mode: bool = False) -> Rules:
    rules: defaultdict[str, tuple[Requirement, ...]] = defaultdict(tuple)
    for requirement in requirements:
        rules[canonical_key(requirement.key, auto_mode)] += (requirement,)
    return dict(rules)


def plain(requirement: PoolRequirement) -> Requirement:
    """The same in the scheduler's operators, which lack Gte and Lte."""
    key, operator, values = requirement.key, requirement.operator, requirement.values
    if operator in ("Gte", "Lte") and (bound := _bound(values)) is not None:
        return Requirement(key, operator[:2], (str(bound + (1 if operator == "Lte" else -1)),))
    return Requirement(key, operator, values)


def alternatives(spec: PodSpec) -> list[tuple[Requirement, ...]]:
    """The pod's selector with each of its required terms. Preferences never block in the end."""
    selector = equalities(spec.node_selector or {})
    required = spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    return [selector + term.match_expressions for term in terms] or [selector]


def topology_keys(spec: PodSpec) -> frozenset[str]:
    terms = spec.affinity.pod_affinity.required + spec.affinity.pod_anti_affinity.required
    keys = [each.topology_key for each in spec.topology_spread_constraints if each.hard]
    return frozenset(ALIASES.get(key, key) for key in (*keys, *(term.topology_key for term in terms)))


def allowed(rules: Sequence[Requirement]) -> list[str | None]:
    """Values that meet every rule: all of them if they are few, otherwise examples. None is no label."""
    named: list[str | None] = [value for rule in rules if rule.operator == "In" for value in rule.values]
    excluded = sum(len(rule.values) for rule in rules if rule.operator == "NotIn")
    bounded = [
        str(bound + step * (1 if rule.operator == "Gt" else -1))
        for rule in rules
        if rule.operator in ("Gt", "Lt") and (bound := _bound(rule.values)) is not None
        for step in range(1, excluded + 2)
    ]
    candidates = dict.fromkeys(named or [None, *bounded, ANY])
    return [value for value in candidates if all(rule.accepts(value) for rule in rules)]


def _bound(values: tuple[str, ...]) -> int | None:
    return int(values[0]) if len(values) == 1 and values[0].isdecimal() and len(values[0]) < 18 else None
