"""Rules between pods: host ports, affinity, anti-affinity and topology spread."""

from collections.abc import Iterator, Sequence

import numpy as np

from vacancy.causes.blockers import Blocker
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.placement import REQUIRED, PodAffinityTerm
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count, listed
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.pod_affinity import AffinityUnmet, AntiAffinity, RepelledByOthers
from vacancy.fit.filters.ports import PortConflict
from vacancy.fit.filters.spread import MissingTopologyKey, SpreadSkew


def of(subject: Subject, found: Sequence[Blocker]) -> Iterator[Finding]:
    own = [nodes for rejection, nodes in found if isinstance(rejection, AntiAffinity)]
    for rejection, nodes in found[:3]:
        match rejection:
            case PortConflict():
                yield _port(subject, rejection, nodes)
            case AffinityUnmet():
                yield _affinity(subject, rejection, nodes)
            case AntiAffinity():
                yield _anti_affinity(subject, rejection, nodes)
            # Replicas that avoid each other are also avoided by each other.
            case RepelledByOthers() if not any((nodes <= each).all() for each in own):
                yield _repelled(subject, rejection, nodes)
            case SpreadSkew():
                yield _skew(subject, rejection, nodes)
            case MissingTopologyKey():
                yield _missing_key(subject, rejection, nodes)


def _domain(key: str) -> str:
    return "node" if key == HOSTNAME else key.rpartition("/")[2]


def _host_ports(pod: Pod, number: int) -> list[Evidence]:
    return [
        observe(pod, f"spec.{group}", index, "ports", position, "hostPort")
        for group, index, container in pod.spec.indexed()
        for position, port in enumerate(container.ports)
        if port.host_port == number
    ][:1]


def _port(subject: Subject, conflict: PortConflict, nodes: Mask) -> Finding:
    number = conflict.port.number
    neighbours = subject.cluster.pods_on(int(nodes.argmax()))
    holder = next((pod for pod in neighbours if _host_ports(pod, number)), None)
    by = f" by {short_name(workload_ref(holder, subject.snapshot))}" if holder else ""
    return Finding(
        "host-port",
        subject.workload,
        f"{subject.name} needs host port {number}, which is taken on {subject.where(nodes)}"
        f"{', for example' if by and nodes.sum() > 1 else ''}{by}.",
        _host_ports(subject.pod, number) + (_host_ports(holder, number) if holder else []),
        brief=f"Its host port {number} is taken on {subject.where(nodes)}.",
    )


def _term(pod: Pod, kind: str, term: PodAffinityTerm) -> list[Evidence]:
    rules = pod.spec.affinity.pod_affinity if kind == "podAffinity" else pod.spec.affinity.pod_anti_affinity
    return [
        observe(pod, f"spec.affinity.{kind}.{REQUIRED}", index, "topologyKey")
        for index, each in enumerate(rules.required)
        if (each.topology_key, each.label_selector) == (term.topology_key, term.label_selector)
    ][:1]


def _placed(subject: Subject, rows: Sequence[int]) -> list[Pod]:
    return [subject.cluster.pods.items[row] for row in rows[:3]]


def _whereabouts(pods: Sequence[Pod]) -> list[Evidence]:
    return [observe(pod, "spec.nodeName") for pod in pods if pod.spec.node_name]


def _affinity(subject: Subject, unmet: AffinityUnmet, nodes: Mask) -> Finding:
    term = unmet.terms[0]
    wanted = listed(
        f"a {_domain(each.topology_key)} with a pod labelled {each.label_selector}" for each in unmet.terms
    )
    allowed = subject.cluster.nodes.present & ~unmet.nodes
    if allowed.any():
        state = f"which leaves only {subject.where(allowed)}"
    else:
        state = f"and there is none{_other_namespace(subject, term)}"
    evidence = [fact for each in unmet.terms[:3] for fact in _term(subject.pod, "podAffinity", each)]
    evidence.append(derived("Node", "meeting the pod's affinity", count(int(allowed.sum()), "node")))
    sentence = f"must share {wanted}, {state}."
    return Finding(
        "pod-affinity", subject.workload, f"{subject.name} {sentence}", evidence, brief=f"It {sentence}"
    )


def _other_namespace(subject: Subject, term: PodAffinityTerm) -> str:
    """A term looks only in the pod's own namespace unless told otherwise, which is easily forgotten."""
    if term.namespaces or term.namespace_selector is not None:
        return ""
    cluster, own = subject.cluster, subject.pod.namespace
    rows = cluster.pods.matching(term.label_selector, None)
    others = {cluster.pods.items[row].namespace for row in rows[cluster.node_of[rows] >= 0][:50].tolist()} - {
        own
    }
    return f" in namespace {own}" + (
        f" (the rule does not look in {min(others)}, which has one)" if others else ""
    )


def _anti_affinity(subject: Subject, rule: AntiAffinity, nodes: Mask) -> Finding:
    others, domain = _placed(subject, list(rule.pods)), _domain(rule.term.topology_key)
    own = all(workload_ref(pod, subject.snapshot) == subject.workload for pod in others)
    wish = (
        f"allows one replica per {domain}" if own else f"avoids any {domain} with {rule.term.label_selector}"
    )
    return Finding(
        "pod-anti-affinity",
        subject.workload,
        f"{subject.name} {wish}, and {count(len(rule.pods), 'such pod')} already "
        f"{'rules' if len(rule.pods) == 1 else 'rule'} out {subject.where(nodes)}.",
        _term(subject.pod, "podAntiAffinity", rule.term) + _whereabouts(others),
        brief=f"It {wish}, and no usable {domain} is left.",
    )


def _repelled(subject: Subject, rule: RepelledByOthers, nodes: Mask) -> Finding:
    others, domain = _placed(subject, list(rule.pods)), _domain(rule.term.topology_key)
    owner = short_name(workload_ref(others[0], subject.snapshot))
    return Finding(
        "pod-anti-affinity",
        subject.workload,
        f"{owner}'s pods refuse to share a {domain} with {rule.term.label_selector}, "
        f"which keeps {subject.name} off {subject.where(nodes)}. The rule is theirs, not {subject.name}'s.",
        _term(others[0], "podAntiAffinity", rule.term) + _whereabouts(others),
        brief=f"{owner}'s anti-affinity keeps it off {subject.where(nodes)}.",
    )


def _constraint(subject: Subject, key: str, *fields: str) -> list[Evidence]:
    return [
        observe(subject.pod, "spec.topologySpreadConstraints", index, field)
        for index, each in enumerate(subject.pod.spec.topology_spread_constraints)
        for field in ("topologyKey", *fields)
        if each.topology_key == key and each.hard
    ]


def _skew(subject: Subject, skew: SpreadSkew, nodes: Mask) -> Finding:
    rule, domain = skew.constraint, _domain(skew.constraint.topology_key)
    counts = sorted(skew.by_domain.items(), key=lambda each: (each[1], each[0]))
    tally = listed(f"{name} has {number}" for name, number in counts)
    column = subject.cluster.nodes.column(rule.topology_key)
    allowed = {column.values[code] for code in np.unique(column.codes[~skew.nodes]).tolist() if code >= 0}
    if len(counts) < (rule.min_domains or 1):
        outcome = f"wants at least {rule.min_domains} {domain}s, and has {len(counts)}"
        fields = ["maxSkew", "minDomains"]
    else:
        targets = listed((name for name, _ in counts if name in allowed), most=3, word="or")
        outcome = f"allows only {targets}" if targets else f"allows no {domain}"
        fields = ["maxSkew"]
    return Finding(
        "topology-spread",
        subject.workload,
        f"{subject.name}'s {domain} spread (maxSkew {rule.max_skew}) {outcome}: {tally}. "
        f"That rules out {subject.where(nodes)}.",
        [
            *_constraint(subject, rule.topology_key, *fields),
            derived(subject.workload, f"pods per {domain}", tally),
        ],
        brief=f"Its {domain} spread {outcome}.",
        basis="simulated",
    )


def _missing_key(subject: Subject, missing: MissingTopologyKey, nodes: Mask) -> Finding:
    key = missing.constraint.topology_key
    lack = f"{subject.where(nodes)} {'lacks' if nodes.sum() == 1 else 'lack'}"
    return Finding(
        "topology-spread",
        subject.workload,
        f"{subject.name} must spread over {key}, a label that {lack}.",
        [
            *_constraint(subject, key),
            derived("Node", f"without {key}", count(int(missing.nodes.sum()), "node")),
        ],
        brief=f"It must spread over {key}, which {lack}.",
    )
