"""One Karpenter pool, and what it offers a pod."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vacancy.autoscaler import choices
from vacancy.autoscaler.instances import InstanceType, decided_by_type
from vacancy.autoscaler.launcher import Launcher, Plan
from vacancy.autoscaler.results import Finding, Reason
from vacancy.autoscaler.supply import Block, Blueprint, Offer, Supplier
from vacancy.cluster.karpenter import NODEPOOL, NodeClaim, NodePool
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, amounts, describe, figure
from vacancy.cluster.selectors import equalities
from vacancy.cluster.wording import count
from vacancy.fit.arrays import Mask

# Karpenter knows which types have these; the instance table does not.
_UNTABULATED = ("vpc.amazonaws.com/", "habana.ai/", "aws.amazon.com/neuroncore")


@dataclass(eq=False, kw_only=True)
class Pool(Supplier):
    source: NodePool
    blocks: Sequence[Block]
    strict_minimums: bool
    stalled_by: str  # another pool's claim that fails to launch
    make_launcher: Callable[[], Launcher]
    _limits: dict[InstanceType, Block] = field(default_factory=dict)
    _expected: dict[bytes, list[Blueprint]] = field(default_factory=dict)

    @cached_property
    def launcher(self) -> Launcher:
        """Built on demand: sizing every instance type is wasted on a cluster with nothing Pending."""
        return self.make_launcher()

    @cached_property
    def remaining(self) -> Amounts:
        return {name: limit - self.group.used.get(name, 0) for name, limit in self.group.limits.items()}

    @cached_property
    def _occupied_zones(self) -> set[str]:
        return {"", *(node.zone for node in self.members)}

    @cached_property
    def _affordable(self) -> Mask:
        return self.launcher.catalogue.under(self.remaining)

    def ignores(self, pod: Pod) -> str:
        required = pod.spec.affinity.node_affinity.required
        terms = required.node_selector_terms if required else ()
        if any(term.match_fields for term in terms):
            return "Karpenter ignores a pod whose node affinity uses matchFields."
        if any((r.key, r.operator) == (NODEPOOL, "DoesNotExist") for t in terms for r in t.match_expressions):
            return f"The pod opts out of Karpenter, by requiring that {NODEPOOL} does not exist."
        return ""

    def caveat(self, fitting: Sequence[Blueprint], offered: Sequence[Blueprint]) -> str:
        if not self.launcher.zones_known and fitting[0].node.zone not in self._occupied_zones:
            return f"The snapshot does not show that the pool has a subnet in {fitting[0].node.zone}."
        return self.stalled_by and f"Karpenter launches nothing while {self.stalled_by} has no instance."

    def offer(self, pod: Pod, requests: Amounts) -> Offer:
        spread_over = choices.topology_keys(pod.spec)
        plans = (self.launcher.plan(term, spread_over) for term in choices.alternatives(pod.spec))
        ranked = [self._offer(plan, requests) for plan in plans]
        best = min(rank for rank, _ in ranked)
        offers = [offer for rank, offer in ranked if rank == best]
        first = offers[0]
        blueprints = list(dict.fromkeys(each for offer in offers for each in offer.blueprints))
        return Offer(blueprints, first.blocks, first.conflicts, first.doubt, first.note)

    def expected_of(self, claim: NodeClaim) -> list[Blueprint]:
        """The node that a claim will become. Until it is launched, it may still land in several zones."""
        key = fingerprint((claim.labels, claim.spec, claim.status.allocatable))
        if key not in self._expected:
            self._expected[key] = self._expect(claim)
        return self._expected[key]

    def _expect(self, claim: NodeClaim) -> list[Blueprint]:
        requirements = (*map(choices.plain, claim.spec.requirements), *equalities(claim.labels))
        plan = self.launcher.plan(requirements)
        # The claim's requests already include its DaemonSets'.
        roomy = self.launcher.catalogue.holding(amounts(claim.spec.resources.requests), plan.types)
        sized = claim.spec.resources.requests or claim.status.allocatable or roomy.sum() == 1
        if not (sized and roomy.any()):
            return []
        kind = self.launcher.catalogue.types[int(roomy.argmax())]
        if claim.status.allocatable:
            kind = InstanceType(
                kind.name, kind.labels, kind.capacity, amounts(claim.status.allocatable), kind.like
            )
        return [self.launcher.blueprint(kind, labels) for labels in plan.variants]

    def _offer(self, plan: Plan, requests: Amounts) -> tuple[tuple[int, bool, int], Offer]:
        """With a rank, by which a pod's alternative terms are compared: lower is nearer to a node."""
        launcher = self.launcher
        if not plan.types.any():
            return (len(plan.conflicts), True, 0), Offer((), self.blocks, plan.conflicts, plan.doubt)
        within = launcher.smallest(plan, requests, plan.types & self._affordable)
        fitting = within or launcher.smallest(plan, requests, plan.types)
        kind = fitting or launcher.nearest(plan, requests)
        limited = not within if fitting else not (plan.types & self._affordable).any()
        blocks = [*self.blocks, *([self._at_limit(kind)] if limited else [])]
        conflicts = [*plan.conflicts, *(self._too_few(plan, requests) if fitting else ())]
        doubt = plan.doubt if plan.conflicts or not fitting else ""
        if unsized := [name for name in requests if name.startswith(_UNTABULATED) and not fitting]:
            doubt = f"It is not known which instance types offer {unsized[0]}."
        note = "" if fitting else f"No instance type that the pool allows comes closer than {kind.name}."
        blueprints = [launcher.blueprint(kind, labels) for labels in plan.variants]
        return (len(conflicts), not fitting, len(blocks)), Offer(blueprints, blocks, conflicts, doubt, note)

    def _too_few(self, plan: Plan, requests: Amounts) -> Iterator[Reason]:
        catalogue = self.launcher.catalogue
        for rule in self.source.spec.template.spec.requirements if self.strict_minimums else ():
            key = choices.canonical_key(rule.key, self.launcher.auto_mode)
            if rule.min_values and decided_by_type(key) and not plan.doubt:
                rows = np.flatnonzero(catalogue.holding(requests, plan.types))
                found = len({catalogue.types[row].labels.get(key) for row in rows} - {None})
                if found < rule.min_values:
                    summary = (
                        f"The pool wants {rule.min_values} choices of {rule.key}; the pod leaves {found}."
                    )
                    yield Reason("autoscaler-no-matching-group", summary, "minValues requirement is not met")

    def exhausted(self) -> list[Finding]:
        """Limits that leave room for no node at all."""
        return [self._limit(name) for name in (CPU, MEMORY, "nodes") if self.remaining.get(name, 1) <= 0]

    def _at_limit(self, kind: InstanceType) -> Block:
        if kind not in self._limits:
            size = kind.capacity | {"nodes": 1}
            resource = next(name for name, left in self.remaining.items() if size.get(name, 0) > left)
            adds = f"; another {kind.name} would add {figure(resource, size.get(resource, 0))}"
            finding = self._limit(resource, adds if self.remaining[resource] > 0 else "")
            self._limits[kind] = Block(finding, "all available instance types exceed limits for nodepool")
        return self._limits[kind]

    def _limit(self, resource: str, detail: str = "") -> Finding:
        pool, limit = self.source, limit_words(resource, self.group.limits[resource])
        evidence = [observe(pool, "spec.limits", resource)]
        if resource in pool.status.resources:
            evidence.append(observe(pool, "status.resources", resource))
        used = figure(resource, self.group.used[resource])
        return Finding(
            "autoscaler-at-limit",
            f"NodePool {pool.name} has used {used} of its limit of {limit}{detail}.",
            tuple(evidence),
            subject=pool.ref,
            brief=f"NodePool {pool.name} is at its limit of {limit}.",
        )


def limit_words(resource: str, value: int) -> str:
    return count(value, "node") if resource == "nodes" else describe(resource, value)
