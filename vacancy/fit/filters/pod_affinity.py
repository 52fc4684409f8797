"""InterPodAffinity."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from vacancy.cluster.placement import PodAffinityTerm
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints, Mask, combined
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.cluster import Cluster
from vacancy.fit.holders import Holders
from vacancy.fit.nodes import Column
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Shift
from vacancy.fit.terms import Repulsions, matched_rows, term_matches


@dataclass(eq=False)
class AffinityUnmet(Rejection):
    terms: tuple[PodAffinityTerm, ...]
    domains: list[Column[str]]
    holders: Holders

    code = "pod-affinity"
    reason = "node(s) didn't match pod affinity rules"
    label = "Pod affinity not met"

    def explain(self, node: int) -> str:
        places = [domains.at(node) for domains in self.domains]
        if None in places:
            return f"lacks the label {self.terms[places.index(None)].topology_key}, which pod affinity needs"
        wanted = listed(dict.fromkeys(str(term.label_selector) for term in self.terms))
        return f"no pod with {wanted} runs in {listed(dict.fromkeys(map(str, places)))}"

    def variants(self) -> Ints:
        return combined(*(domains.codes for domains in self.domains))


@dataclass(eq=False)
class _Repelled(Rejection):
    term: PodAffinityTerm
    domains: Column[str]
    holders: Holders

    code = "pod-anti-affinity"
    resolvable = True

    @property
    def pods(self) -> Ints:
        return self.holders.rows

    def variants(self) -> Ints:
        return self.domains.codes

    def pattern(self) -> Hashable:
        return self.reason, self.nodes.tobytes()

    def _neighbours(self, node: int) -> str:
        return f"{self.holders.within(self.domains, node)} in {self.domains.at(node)}"


class AntiAffinity(_Repelled):
    reason = "node(s) didn't match pod anti-affinity rules"
    label = "Pod anti-affinity"

    def explain(self, node: int) -> str:
        return f"the pod's anti-affinity avoids {self._neighbours(node)}"


class RepelledByOthers(_Repelled):
    reason = "node(s) didn't satisfy existing pods anti-affinity rules"
    label = "Another pod's anti-affinity"

    def explain(self, node: int) -> str:
        return f"kept away by the anti-affinity of {self._neighbours(node)}"


def inter_pod_affinity(attempt: Attempt) -> Filter | None:
    cluster, affinity = attempt.cluster, attempt.pod.spec.affinity
    repulsions = Repulsions.of(cluster.pods).against(attempt)
    if not (repulsions or affinity.pod_anti_affinity.required or affinity.pod_affinity.required):
        return None
    own = [
        (term, Holders(cluster, matched_rows(term, attempt))) for term in affinity.pod_anti_affinity.required
    ]
    others = [(repulsion.term, Holders(cluster, repulsion.rows)) for repulsion in repulsions]
    column = cluster.nodes.column
    # With nothing to check, upstream skips the plugin, and so overlooks nominated pods' anti-affinity.
    if not (
        own
        or affinity.pod_affinity.required
        or any(column(term.topology_key).present[holders.nodes].any() for term, holders in others)
    ):
        return None
    attraction = _attraction(attempt)

    def check(shift: Shift) -> Iterator[Rejection]:
        yield from attraction(shift) if attraction else ()
        for kind, entries in ((AntiAffinity, own), (RepelledByOthers, others)):
            for term, holders in entries:
                domains = column(term.topology_key)
                yield kind(holders.near(domains, shift), term, domains, holders)

    return check


def _attraction(attempt: Attempt) -> Filter | None:
    cluster, terms = attempt.cluster, attempt.pod.spec.affinity.pod_affinity.required
    if not terms:
        return None
    # A pod counts only if it matches every term.
    holders = Holders(cluster, reduce(np.intersect1d, (matched_rows(term, attempt) for term in terms)))
    columns = [cluster.nodes.column(term.topology_key) for term in terms]
    has_a_key: Mask = np.any([column.present for column in columns], axis=0)
    has_all_keys: Mask = np.all([column.present for column in columns], axis=0)
    may_be_first = all(term_matches(term, attempt.pod.namespace, attempt) for term in terms)
    counted = np.count_nonzero(has_a_key[holders.nodes])

    def check(shift: Shift) -> Iterator[Rejection]:
        met: Mask = np.all([holders.near(column, shift) for column in columns], axis=0)
        if may_be_first:
            met |= has_all_keys & (counted + shift.net(holders.meter) == 0)
        yield AffinityUnmet(~met, terms, columns, holders)

    return check


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    affinity = pod.spec.affinity
    # Whatever its topology, affinity asks whether a matching pod runs anywhere.
    if affinity.pod_affinity.required:
        return Dependence.OTHER_NODES
    keys = {term.topology_key for term in affinity.pod_anti_affinity.required}
    if any(not cluster.nodes.column(key).unique for key in keys):
        return Dependence.OTHER_NODES
    return Dependence.SAME_NODE if keys else Dependence.NONE


INTER_POD_AFFINITY = Plugin(inter_pod_affinity, _dependence)
