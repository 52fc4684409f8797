"""Which pods an affinity term matches, and which terms match a pod."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vacancy.cluster.meta import Labels, fingerprint
from vacancy.cluster.node import Namespace
from vacancy.cluster.placement import PodAffinityTerm
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.arrays import Ints
from vacancy.fit.attempt import Attempt
from vacancy.fit.pods import Namespaces, Pods

_NAME_LABEL = "kubernetes.io/metadata.name"


def term_matches(term: PodAffinityTerm, owner_namespace: str, attempt: Attempt) -> bool:
    """Whether the term matches the pod being judged."""
    pod = attempt.pod
    if term.label_selector is None or not term.label_selector.matches(pod.labels):
        return False
    if term.namespace_selector is None:
        return pod.namespace in (term.namespaces or (owner_namespace,))
    _note_unseen_labels(term, attempt)
    labels = _namespace_labels(attempt.cluster.snapshot, pod.namespace)
    return pod.namespace in term.namespaces or term.namespace_selector.matches(labels)


def matched_rows(term: PodAffinityTerm, attempt: Attempt) -> Ints:
    """The pods that a term of the pod being judged matches."""
    return attempt.cluster.pods.matching(term.label_selector, _namespaces(term, attempt))


def _namespaces(term: PodAffinityTerm, attempt: Attempt) -> Namespaces:
    selector, cluster = term.namespace_selector, attempt.cluster
    if selector is None:
        return frozenset(term.namespaces or (attempt.pod.namespace,))
    if selector.empty or (cluster.release.negative_namespace_selectors_match_all and selector.matches({})):
        return None
    _note_unseen_labels(term, attempt)
    names = cluster.pods.by_namespace()
    selected = (name for name in names if selector.matches(_namespace_labels(cluster.snapshot, name)))
    return frozenset((*term.namespaces, *selected))


def _namespace_labels(snapshot: Snapshot, name: str) -> Labels:
    namespace = snapshot.get(Namespace, name)
    return namespace.labels if namespace else {_NAME_LABEL: name}


def _note_unseen_labels(term: PodAffinityTerm, attempt: Attempt) -> None:
    requirements = term.namespace_selector.requirements if term.namespace_selector else ()
    if any(each.key != _NAME_LABEL for each in requirements) and not attempt.cluster.snapshot.knows(
        Namespace
    ):
        attempt.lacks(Namespace)


class Repulsion(NamedTuple):
    """One required anti-affinity term, and the pods that carry it."""

    term: PodAffinityTerm
    namespace: str
    rows: list[int]


class Repulsions:
    """Every pod's anti-affinity terms, filed under a label that a pod must have to match them."""

    def __init__(self, pods: Pods) -> None:
        self._pods, self._done = pods, 0
        self._known: dict[bytes, list[Repulsion]] = {}
        self._by_label: defaultdict[tuple[str, str] | None, list[Repulsion]] = defaultdict(list)

    def against(self, attempt: Attempt) -> Iterator[Repulsion]:
        self._catch_up()
        for label in (None, *attempt.pod.labels.items()):
            for repulsion in self._by_label.get(label, ()):
                if term_matches(repulsion.term, repulsion.namespace, attempt):
                    yield repulsion

    def _catch_up(self) -> None:
        for row, pod in enumerate(self._pods.items[self._done :], self._done):
            if pod.spec.affinity.pod_anti_affinity.required:
                for repulsion in self._repulsions(pod):
                    repulsion.rows.append(row)
        self._done = len(self._pods)

    def _repulsions(self, pod: Pod) -> list[Repulsion]:
        terms, namespace = pod.spec.affinity.pod_anti_affinity.required, pod.metadata.namespace
        key = fingerprint((terms, namespace))
        if key not in self._known:
            self._known[key] = [Repulsion(term, namespace, []) for term in terms]
            for repulsion in self._known[key]:
                self._file(repulsion)
        return self._known[key]

    def _file(self, repulsion: Repulsion) -> None:
        if (selector := repulsion.term.label_selector) is None:
            return
        choices = [
            [(r.key, value) for value in set(r.values)] for r in selector.requirements if r.operator == "In"
        ]
        rarest = min(
            choices, key=lambda labels: sum(len(self._by_label[each]) for each in labels), default=None
        )
        for label in [None] if rarest is None else rarest:
            self._by_label[label].append(repulsion)
