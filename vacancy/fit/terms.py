"""Which pods an affinity term matches, and which terms match a pod."""

from typing import NamedTuple

from vacancy.cluster.meta import Labels, fingerprint
from vacancy.cluster.node import Namespace
from vacancy.cluster.placement import PodAffinityTerm
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import SelectorIndex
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
    names = cluster.pods.runs_by_namespace()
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
    """Every pod's required anti-affinity terms."""

    def __init__(self, pods: Pods) -> None:
        self._pods, self._done = pods, 0
        self._known: dict[bytes, list[Repulsion]] = {}
        self._index = SelectorIndex[Repulsion]()

    @staticmethod
    def of(pods: Pods) -> "Repulsions":
        return pods.remember("repulsions", lambda: Repulsions(pods))

    def against(self, attempt: Attempt) -> list[Repulsion]:
        found = self._index.candidates(attempt.pod.labels) if len(self) else []
        return found and [each for each in found if term_matches(each.term, each.namespace, attempt)]

    def __len__(self) -> int:
        """It grows only when a pod comes whose terms are new."""
        if self._done < len(self._pods.samples):
            self._catch_up()
        return len(self._known)

    def _catch_up(self) -> None:
        samples, bounds = self._pods.samples, self._pods.bounds
        for run, pod in enumerate(samples[self._done :], self._done):
            if pod.spec.affinity.pod_anti_affinity.required:
                for repulsion in self._repulsions(pod):
                    repulsion.rows.extend(range(bounds[run], bounds[run + 1]))
        self._done = len(samples)

    def _repulsions(self, pod: Pod) -> list[Repulsion]:
        terms, namespace = pod.spec.affinity.pod_anti_affinity.required, pod.metadata.namespace
        key = fingerprint((terms, namespace))
        if key not in self._known:
            self._known[key] = [Repulsion(term, namespace, []) for term in terms]
            for repulsion in self._known[key]:
                self._index.add(repulsion.term.label_selector, repulsion)
        return self._known[key]
