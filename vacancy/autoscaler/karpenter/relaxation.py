"""The ever looser readings of a pod that Karpenter tries, until one finds a node."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from vacancy.autoscaler.karpenter.requirements import Term, required_terms
from vacancy.autoscaler.karpenter.scope import Constraint
from vacancy.cluster.placement import PodAffinityTerm, SpreadConstraint
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.selectors import Requirement, Taint, terms_of
from vacancy.cluster.storage import PersistentVolumeClaim
from vacancy.fit.volumes import Volumes

_MOST_ALTERNATIVES = 24


class Relaxed(NamedTuple):
    spec: PodSpec
    terms: list[Term]  # the required ones that are left, of which only the first is tried
    preferred: list[Term]  # likewise; until it is dropped, a preference is as binding as a requirement
    seeks: list[PodAffinityTerm]
    avoids: list[PodAffinityTerm]
    spreads: list[SpreadConstraint]
    ignores_soft_taints: bool = False

    def tolerates(self, taint: Taint) -> bool:
        return (self.ignores_soft_taints and not taint.blocks) or self.spec.tolerates(taint)

    @property
    def constraint(self) -> Constraint:
        return Constraint(self.terms[0] + (self.preferred[0] if self.preferred else ()))


def relaxations(spec: PodSpec) -> Iterator[Relaxed]:
    """Required terms go before any preference does, so only the last is ever tried without them."""
    affinity = spec.affinity
    nodes = sorted(affinity.node_affinity.preferred, key=lambda each: -each.weight)
    seeks, avoids = (
        [
            *rules.required,
            *(each.pod_affinity_term for each in sorted(rules.preferred, key=lambda e: e.weight)),
        ]
        for rules in (affinity.pod_affinity, affinity.pod_anti_affinity)
    )
    preferred, spreads = (
        [each.preference.match_expressions for each in nodes],
        [*spec.topology_spread_constraints],
    )
    yield (step := Relaxed(spec, required_terms(spec), preferred, seeks, avoids, spreads))
    while len(step.terms) > 1:
        yield (step := step._replace(terms=step.terms[1:]))
    for _ in affinity.pod_affinity.preferred:
        yield (step := step._replace(seeks=step.seeks[:-1]))
    for _ in affinity.pod_anti_affinity.preferred:
        yield (step := step._replace(avoids=step.avoids[:-1]))
    for _ in nodes:
        yield (step := step._replace(preferred=step.preferred[1:]))
    for soft in (each for each in spreads if not each.hard):
        yield (step := step._replace(spreads=[each for each in step.spreads if each is not soft]))
    yield step._replace(ignores_soft_taints=True)


def readings(spec: PodSpec, *, preferences: bool) -> list[Relaxed]:
    """Karpenter can be set to start with no preference at all."""
    steps = list(relaxations(spec))
    if preferences:
        return steps
    return [*(steps[-2]._replace(terms=step.terms) for step in steps[: len(steps[0].terms)]), steps[-1]]


def volume_constraints(pod: Pod, volumes: Volumes, *, every_term: bool) -> list[tuple[Constraint, ...]]:
    """Each way of satisfying all of the pod's claims."""
    each = (_terms(claim, volumes)[: None if every_term else 1] for claim in volumes.claims_of(pod))
    return list(islice(product(*filter(None, each)), _MOST_ALTERNATIVES))


def _terms(claim: PersistentVolumeClaim, volumes: Volumes) -> list[Constraint]:
    if volume := volumes.volume(claim.spec.volume_name):
        terms, source = terms_of(volume.spec.node_affinity.required), f"The volume of claim {claim.name}"
        return [Constraint(term.match_expressions, "volume-zone", source) for term in terms]
    storage_class = volumes.storage_class(claim.class_name)
    return [
        Constraint(
            tuple(Requirement(each.key, "In", each.values) for each in term.match_label_expressions),
            "claim-unbound",
            f"The storage class of claim {claim.name}",
        )
        for term in (storage_class.allowed_topologies if storage_class else ())
    ]
