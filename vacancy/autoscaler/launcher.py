"""The node that Karpenter would launch from a pool for a pod. The simulator then judges that node."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from vacancy.autoscaler import choices
from vacancy.autoscaler.catalogue import Catalogue
from vacancy.autoscaler.choices import ALIASES, AUTO_MODE_PREFIX, Rules
from vacancy.autoscaler.instances import PREFIX, InstanceType, decided_by_type
from vacancy.autoscaler.results import Reason
from vacancy.autoscaler.supply import Blueprint
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.meta import Labels, Metadata
from vacancy.cluster.node import HOSTNAME, ZONE, Node, NodeSpec, NodeStatus
from vacancy.cluster.quantity import PODS, Amounts, ResourceList, canonical
from vacancy.cluster.selectors import Requirement
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Mask

_MOST_VARIANTS = 24


@dataclass(frozen=True)
class Plan:
    """What is left of a pool once a pod's requirements are added. Those that conflict are left out."""

    types: Mask
    variants: list[Labels]  # the labels that the type does not decide: one set per zone, and so on
    conflicts: list[Reason]
    doubt: str


@dataclass(eq=False)
class Launcher:
    pool: NodePool
    rules: Rules
    catalogue: Catalogue
    overhead: Callable[[Node], Amounts]
    auto_mode: bool
    zones_known: bool
    _plans: dict[object, Plan] = field(default_factory=dict)
    _blueprints: dict[object, Blueprint] = field(default_factory=dict)
    _overheads: dict[Blueprint, Amounts] = field(default_factory=dict)

    def plan(self, wanted: tuple[Requirement, ...], spread_over: frozenset[str] = frozenset()) -> Plan:
        if (wanted, spread_over) not in self._plans:
            self._plans[wanted, spread_over] = self._plan(choices.by_key(wanted, self.auto_mode), spread_over)
        return self._plans[wanted, spread_over]

    def smallest(self, plan: Plan, requests: Amounts, among: Mask) -> InstanceType | None:
        """The first type with room for the pod beside the DaemonSets that would run on it."""
        needs = Counter(requests | {PODS: 1})
        among = self.catalogue.holding(needs, among)
        while among.any():
            index = int(among.argmax())
            daemons = self._daemons(self.blueprint(self.catalogue.types[index], plan.variants[0]))
            among = self.catalogue.holding(needs + Counter(daemons), among)
            if among[index]:
                return self.catalogue.types[index]
        return None

    def nearest(self, plan: Plan, requests: Amounts) -> InstanceType:
        """For a pod that no type holds."""
        needs = Counter(requests | {PODS: 1})
        daemons = self._daemons(self.blueprint(self.catalogue.nearest(needs, plan.types), plan.variants[0]))
        return self.catalogue.nearest(needs + Counter(daemons), plan.types)

    def blueprint(self, kind: InstanceType, chosen: Labels) -> Blueprint:
        key = (kind, *chosen.items())
        if key not in self._blueprints:
            name = f"new-{self.pool.name}-{len(self._blueprints)}"
            node = Node(
                metadata=Metadata(name, labels=self._published(kind.labels | chosen) | {HOSTNAME: name}),
                spec=NodeSpec(taints=self.pool.spec.template.spec.taints),
                status=NodeStatus(
                    allocatable=_quantities(kind.allocatable), capacity=_quantities(kind.capacity)
                ),
                modelled_on=kind.like,
            )
            self._blueprints[key] = Blueprint(self.pool.name, node, kind.like, estimated=not kind.like)
        return self._blueprints[key]

    def _daemons(self, blueprint: Blueprint) -> Amounts:
        if blueprint not in self._overheads:
            self._overheads[blueprint] = self.overhead(blueprint.node)
        return self._overheads[blueprint]

    def _published(self, labels: Labels) -> Labels:
        """Under the names that the node itself would carry."""
        labels = labels | {alias: labels[key] for alias, key in ALIASES.items() if key in labels}
        prefix = AUTO_MODE_PREFIX if self.auto_mode else PREFIX
        return {key.replace(PREFIX, prefix): value for key, value in labels.items() if value}

    def _plan(self, wanted: Rules, spread_over: frozenset[str]) -> Plan:
        keys = [key for key in self.rules | wanted if key != HOSTNAME and not decided_by_type(key)]
        values = {key: choices.allowed(self._offered(key) + wanted.get(key, ())) for key in keys}
        clashes = [key for key in keys if not values[key]]
        conflicts = [self._clash(key, wanted.get(key, ())) for key in clashes]
        values |= {key: choices.allowed(self._offered(key)) or [None] for key in clashes}
        own = self.catalogue.meeting(self.rules)
        types = own & self.catalogue.meeting(wanted)
        if not types.any():
            conflicts.append(self._no_type(wanted if own.any() else {}))
        doubt = self._doubt(wanted, clashes) if set(clashes) <= {ZONE} else ""
        variants = list(_variants(values, spread_over | {ZONE}))
        return Plan(types if types.any() else own, variants, conflicts, doubt)

    def _offered(self, key: str) -> tuple[Requirement, ...]:
        return self.rules.get(key) or (
            () if choices.left_to_provider(key) else (Requirement(key, "DoesNotExist"),)
        )

    def _clash(self, key: str, wanted: Sequence[Requirement]) -> Reason:
        needs = listed(map(str, wanted))
        if key not in self.rules:
            wording = f'label "{key}" does not have known values'
            return Reason(
                "node-selector", f"The pod needs {needs}, and the pool sets no such label.", wording
            )
        if not (offered := choices.allowed(self.rules[key])):
            summary = f"The pool's own requirements leave no {key}: {listed(map(str, self.rules[key]))}."
            return Reason(
                "autoscaler-no-matching-group", summary, "filtered out all available instance types"
            )
        finite = any(rule.operator == "In" for rule in self.rules[key])
        offers = listed(map(str, offered), 6, "or") if finite else listed(map(str, self.rules[key]))
        summary = f"The pod needs {needs}, and the pool offers only {offers}."
        return Reason("node-selector", summary, "incompatible requirements")

    def _no_type(self, wanted: Rules) -> Reason:
        own, needs = (
            listed(str(rule) for key, group in rules.items() if decided_by_type(key) for rule in group)
            for rules in (self.rules, wanted)
        )
        if needs:
            summary = f"No instance type meets the pod's {needs}" + (
                f" and the pool's {own}." if own else "."
            )
        else:
            summary = f"No known instance type meets the pool's requirements{own and ': '}{own}."
        code = "node-selector" if needs else "autoscaler-no-matching-group"
        return Reason(code, summary, "no instance type met all requirements")

    def _doubt(self, wanted: Rules, clashes: list[str]) -> str:
        if clashes:
            return "" if self.zones_known else "The zones of its subnets are not in the snapshot."
        if not self.catalogue.complete:
            return "Only the instance types that it already runs are known."
        unlisted = self.catalogue.unlisted(self.rules) + self.catalogue.unlisted(wanted)
        return f"The size of {listed(dict.fromkeys(unlisted))} is not known." if unlisted else ""


def _variants(values: dict[str, list[str | None]], varying: frozenset[str]) -> Iterator[Labels]:
    options = [each if key in varying else each[:1] for key, each in values.items()]
    for chosen in islice(product(*options), _MOST_VARIANTS):
        yield {key: value for key, value in zip(values, chosen, strict=True) if value is not None}


def _quantities(sizes: Amounts) -> ResourceList:
    return {name: canonical(name, value) for name, value in sizes.items()}
