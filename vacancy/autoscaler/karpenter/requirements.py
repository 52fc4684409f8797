"""Karpenter's requirements: which values of each label a pool, a pod and an instance type all accept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from vacancy.cluster.karpenter import NODEPOOL, PoolRequirement
from vacancy.cluster.node import BETA_REGION, BETA_ZONE, INSTANCE_TYPE, REGION, ZONE
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.selectors import Requirement, equalities, terms_of
from vacancy.cluster.wording import listed

ARCH, OS, WINDOWS_BUILD = "kubernetes.io/arch", "kubernetes.io/os", "node.kubernetes.io/windows-build"
CAPACITY_TYPE, ZONE_ID = "karpenter.sh/capacity-type", "topology.k8s.aws/zone-id"
AZURE_DISK_ZONE, NO_ZONE = "topology.disk.csi.azure.com/zone", "0"
# A pool need not mention these for its nodes to have them. Each cloud adds its own.
WELL_KNOWN = frozenset(
    {NODEPOOL, ZONE, ZONE_ID, REGION, INSTANCE_TYPE, ARCH, OS, WINDOWS_BUILD, CAPACITY_TYPE}
)
ALIASES = {
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    BETA_REGION: REGION,
    BETA_ZONE: ZONE,
    "topology.ebs.csi.aws.com/zone": ZONE,
    "topology.ebs.csi.eks.amazonaws.com/zone": ZONE,
    AZURE_DISK_ZONE: ZONE,
}

Term = tuple[Requirement, ...]  # all of which must hold


@dataclass(frozen=True)
class ValueSet:
    """Some values of one label, or all but some, perhaps within bounds."""

    values: frozenset[str] = frozenset()
    complement: bool = True
    lowest: int | None = None
    highest: int | None = None
    rules: Term = field(default=(), compare=False)  # as they were written

    @classmethod
    def of(cls, rule: Requirement) -> Self:
        if rule.operator not in ("Gt", "Lt"):
            return cls(frozenset(rule.values), rule.operator in ("NotIn", "Exists"), rules=(rule,))
        if (bound := _integer("".join(rule.values[:1]))) is None:
            return cls(complement=False, rules=(rule,))
        return (
            cls(lowest=bound + 1, rules=(rule,))
            if rule.operator == "Gt"
            else cls(highest=bound - 1, rules=(rule,))
        )

    def __contains__(self, value: str) -> bool:
        return (value in self.values) != self.complement and self._within(value)

    def __and__(self, other: "ValueSet") -> "ValueSet":
        lowest = max((each for each in (self.lowest, other.lowest) if each is not None), default=None)
        highest = min((each for each in (self.highest, other.highest) if each is not None), default=None)
        rules, named = self.rules + other.rules, self.values | other.values
        crossed = lowest is not None and highest is not None and lowest > highest
        if crossed or not (self.complement and other.complement):
            return ValueSet(frozenset(v for v in named if v in self and v in other), False, rules=rules)
        bounds = ValueSet(lowest=lowest, highest=highest)
        return ValueSet(frozenset(v for v in named if v in bounds), True, lowest, highest, rules)

    def __str__(self) -> str:
        return listed(dict.fromkeys(map(str, self.rules)))

    @property
    def optional(self) -> bool:
        """NotIn and DoesNotExist, which a node meets by lacking the label. So does a set left empty."""
        return self.complement == bool(self.values)

    @property
    def choices(self) -> list[str]:
        return [] if self.complement else sorted(self.values)

    def accepts(self, value: str | None) -> bool:
        return self.optional if value is None else value in self

    def meets(self, other: "ValueSet") -> bool:
        common = self & other
        return common.complement or bool(common.values) or (self.optional and other.optional)

    def example(self) -> str | None:
        """A value for a label that Karpenter makes up."""
        bounds = [bound for bound in (self.lowest, self.highest) if bound is not None]
        near = (
            str(bounds[0] + way * step) for step in range(len(self.values) + 1) for way in (1, -1) if bounds
        )
        return next(
            (each for each in (*self.choices, *near) if each in self), None if self.optional else "any"
        )

    def _within(self, value: str) -> bool:
        if self.lowest is None and self.highest is None:
            return True
        number = _integer(value)
        too_low = number is None or (self.lowest is not None and number < self.lowest)
        return not (too_low or (self.highest is not None and number is not None and number > self.highest))


ANYTHING = ValueSet()
Requirements = dict[str, ValueSet]


def requirements_of(rules: Iterable[Requirement]) -> Requirements:
    found: Requirements = {}
    for rule in map(normalised, rules):
        found[rule.key] = found[rule.key] & ValueSet.of(rule) if rule.key in found else ValueSet.of(rule)
    return found


def conflicts(own: Requirements, wanted: Requirements, well_known: Callable[[str], bool]) -> list[str]:
    """The keys on which they disagree. A custom label must be one that `own` mentions."""
    return [
        key
        for key, values in wanted.items()
        if not (own[key].meets(values) if key in own else values.optional or well_known(key))
    ]


def normalised(rule: Requirement) -> Requirement:
    # Azure's disk driver gives a node outside any zone an empty value, where the node itself has "0".
    values = tuple(each or NO_ZONE for each in rule.values) if rule.key == AZURE_DISK_ZONE else rule.values
    return Requirement(ALIASES.get(rule.key, rule.key), rule.operator, values)


def plain(rule: PoolRequirement) -> Requirement:
    """The same in the scheduler's operators, which lack Gte and Lte."""
    if rule.operator in ("Gte", "Lte") and (bound := _integer("".join(rule.values[:1]))) is not None:
        return Requirement(rule.key, rule.operator[:2], (str(bound + (1 if rule.operator == "Lte" else -1)),))
    return Requirement(rule.key, rule.operator, rule.values)


def required_terms(spec: PodSpec) -> list[Term]:
    """The pod's selector with each of its required terms, in order."""
    selector, terms = equalities(spec.node_selector or {}), terms_of(spec.affinity.node_affinity.required)
    return [selector + term.match_expressions for term in terms] or [selector]


def _integer(text: str) -> int | None:
    return int(text) if text.isascii() and text.removeprefix("-").isdecimal() and len(text) < 18 else None
