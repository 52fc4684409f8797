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
from vacancy.fit.arrays import Ints, Mask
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
    owner = workload_ref(holder, subject.snapshot) if holder else ""
    by = f" by {'its own pods' if owner == subject.workload else short_name(owner)}" if owner else ""
    return Finding(
        "host-port",
        subject.workload,
        f"{subject.name} needs host port {number}, which is taken on {subject.where(nodes)}"
        f"{', for example' if owner not in ('', subject.workload) and nodes.sum() > 1 else ''}{by}.",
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


def _placed(subject: Subject, rows: Ints) -> list[Pod]:
    return [subject.cluster.pods.items[row] for row in rows[:3].tolist()]


def _whereabouts(pods: Sequence[Pod]) -> list[Evidence]:
    return [observe(pod, "spec.nodeName") for pod in pods if pod.spec.node_name]


def _affinity(subject: Subject, unmet: AffinityUnmet, nodes: Mask) -> Finding:
    wanted = listed(
        f"a {_domain(each.topology_key)} with a pod labelled {each.label_selector}" for each in unmet.terms
    )
    allowed = subject.cluster.nodes.present & ~unmet.nodes
    state = f"which leaves only {subject.where(allowed)}" if allowed.any() else _absence(subject, unmet)
    evidence = [fact for each in unmet.terms[:3] for fact in _term(subject.pod, "podAffinity", each)]
    evidence.append(derived("Node", "meeting the pod's affinity", count(int(allowed.sum()), "node")))
    sentence = f"must share {wanted}, {state}."
    return Finding(
        "pod-affinity", subject.workload, f"{subject.name} {sentence}", evidence, brief=f"It {sentence}"
    )


def _absence(subject: Subject, unmet: AffinityUnmet) -> str:
    cluster, own, (term, *more) = subject.cluster, subject.pod.namespace, unmet.terms
    if len(unmet.holders.rows):
        return "and such pods run only on nodes that lack the topology label"
    if more or term.namespaces or term.namespace_selector is not None:
        return "and no one pod meets all of that" if more else "and there is none"
    # A term looks only in the pod's own namespace unless told otherwise, which is easily forgotten.
    rows = cluster.pods.matching(term.label_selector, None)
    elsewhere = _placed(subject, rows[cluster.node_of[rows] >= 0])
    hint = f" (the rule does not look in {elsewhere[0].namespace}, which has one)" if elsewhere else ""
    return f"and there is none in namespace {own}{hint}"


def _anti_affinity(subject: Subject, rule: AntiAffinity, nodes: Mask) -> Finding:
    others, domain = _placed(subject, rule.pods), _domain(rule.term.topology_key)
    own = {workload_ref(pod, subject.snapshot) for pod in others} == {subject.workload}
    wish = (
        f"allows one replica per {domain}" if own else f"avoids any {domain} with {rule.term.label_selector}"
    )
    return Finding(
        "pod-anti-affinity",
        subject.workload,
        f"{subject.name} {wish}, which rules out {subject.where(nodes)}.",
        _term(subject.pod, "podAntiAffinity", rule.term) + _whereabouts(others),
        brief=f"It {wish}, and no usable {domain} is left.",
    )


def _repelled(subject: Subject, rule: RepelledByOthers, nodes: Mask) -> Finding:
    others, domain = _placed(subject, rule.pods), _domain(rule.term.topology_key)
    # With none placed, the rule is that of a pod which is nominated for the node.
    owner = short_name(workload_ref(others[0], subject.snapshot)) if others else "a preempting workload"
    evidence = [fact for pod in others[:1] for fact in _term(pod, "podAntiAffinity", rule.term)]
    evidence.append(derived(subject.pod.ref, "repelled by a rule against", str(rule.term.label_selector)))
    return Finding(
        "pod-anti-affinity",
        subject.workload,
        f"Pods of {owner} refuse to share a {domain} with {rule.term.label_selector}, "
        f"which keeps {subject.name} off {subject.where(nodes)}. The rule is theirs, not {subject.name}'s.",
        evidence + _whereabouts(others),
        brief=f"The anti-affinity of {owner} keeps it off {subject.where(nodes)}.",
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
        names = [name for name, _ in counts if name in allowed]
        targets = listed(names, word="or") if len(names) <= 3 else count(len(names), domain)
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
