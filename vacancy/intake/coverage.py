"""Works out how much of each kind the input holds. kubectl's output does not say what was asked for."""

import re
from collections.abc import Sequence
from typing import cast

from vacancy.cluster.kinds import KINDS, Kind
from vacancy.cluster.node import Namespace, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.usage import PodMetrics
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.intake import layouts
from vacancy.intake.findings import Findings, Listing

_BEST_FIRST = (Coverage.COLLECTED, Coverage.PARTIAL, Coverage.ABSENT, Coverage.FORBIDDEN, Coverage.UNSEEN)
_NODES_JUDGED = re.compile(r"0/(\d{1,6}) nodes are available")
# Every cluster has these, and only a dump of all namespaces visits the last two.
_BUILT_IN = ("default", "kube-system", "kube-node-lease", "kube-public")


def record(snapshot: Snapshot, files: Sequence[Findings]) -> None:
    inference = _Inference(snapshot, [found for found in files if not found.declared])
    for name, kind in KINDS.items():
        declared = [found.declared[name] for found in files if name in found.declared]
        best = min([inference.coverage(kind), *declared], key=_BEST_FIRST.index)
        if declared or best != Coverage.UNSEEN:
            snapshot.recorded[name] = best
        if best == Coverage.PARTIAL and kind.namespaced:
            carried = [found.listed_in.get(name, ()) for found in files]
            snapshot.listed_in[name] = frozenset(inference.listed_in(kind).union(*carried))


class _Inference:
    def __init__(self, snapshot: Snapshot, files: Sequence[Findings]) -> None:
        self._snapshot, self._files = snapshot, files
        self._listings = [listing for found in files for listing in found.listings]
        self._seen = {name for listing in self._listings for name in listing.by_kind}
        self._seen |= {item.qualified_kind for found in files for item in found.loose + found.described}
        self._seen |= {"Pod" for found in files if found.tables}
        self._pooled = _pooled(files)
        workloads = (*snapshot.all(Deployment), *snapshot.all(StatefulSet), *snapshot.all(DaemonSet))
        self._running = [each for each in workloads if each.ready]
        self._short_of_pods = self._namespaces_without_their_pods()
        self._all_namespaces = self._lists_every_pod()

    def coverage(self, kind: Kind) -> Coverage:
        if kind.type is Pod and self._tables_cover_nodes():
            return Coverage.COLLECTED
        if kind.name not in self._seen:
            return Coverage.UNSEEN
        return Coverage.COLLECTED if self._complete(kind) else Coverage.PARTIAL

    def listed_in(self, kind: Kind) -> set[str]:
        listings = [listing for listing in self._lists(kind.name) if not self._filtered(listing)]
        gathered = {layouts.gathered_namespace(found.file) for found in self._files if found.lists(kind.type)}
        listed = gathered.union(*(listing.namespaces for listing in listings)) - {""}
        return listed - self._short_of_pods if kind.type is Pod else listed

    def _complete(self, kind: Kind) -> bool:
        if kind.type is Node:
            return self._lists_every_node()
        if kind.type is Pod:
            return self._all_namespaces
        listings = [listing for listing in self._lists(kind.name) if not self._selected_by_label(listing)]
        if not kind.namespaced:
            return bool(listings) or not kind.plural
        # Whoever listed the pods of all namespaces is taken to have listed the rest in the same way.
        return any(self._all_namespaces or len(listing.namespaces) > 1 for listing in listings)

    def _lists(self, kind: str) -> list[Listing]:
        real = [listing for listing in self._listings if kind in listing.by_kind]
        candidates = real or [listing for listing in self._pooled if kind in listing.by_kind]
        return [listing for listing in candidates if not listing.cut_short]

    def _lists_every_pod(self) -> bool:
        listings = [listing for listing in self._lists("Pod") if not self._filtered(listing)]
        if not listings or self._short_of_pods:
            return False
        if any(len(listing.namespaces) > 1 for listing in listings):
            return True
        if gathered := {layouts.gathered_namespace(found.file) for found in self._files} - {""}:
            return gathered >= set(_BUILT_IN)
        if any("Namespace" in listing.by_kind for listing in self._listings):
            return len(listings) >= len(self._snapshot.all(Namespace))
        return len(listings) >= len(_BUILT_IN) and sum(not listing.items for listing in listings) >= 2

    def _filtered(self, listing: Listing) -> bool:
        """Whether a list of pods looks selected by label, by phase or by node."""
        if self._selected_by_label(listing):
            return True
        if listing.by_kind.keys() != {"Pod"} or not listing.items or listing.kind:
            return False
        pods = cast(list[Pod], listing.items)
        hosts = {pod.spec.node_name for pod in pods}
        none_running = "" in hosts and not any(pod.status.phase == "Running" for pod in pods)
        return none_running or (len(hosts) == 1 and len(self._snapshot.all(Node)) > 1)

    def _selected_by_label(self, listing: Listing) -> bool:
        """Whether kubectl's list holds pods, and all in it have one label in common, as `-l` leaves it.

        A running workload without that label settles the matter instead: its pods are there or they are not.
        """
        if listing.kind or "Pod" not in listing.by_kind:
            return False
        return any(
            all(item.labels.get(key) == value for item in listing.items)
            and all(each.spec.template.metadata.labels.get(key) == value for each in self._running)
            for key, value in listing.items[0].labels.items()
        )

    def _namespaces_without_their_pods(self) -> set[str]:
        snapshot, running = self._snapshot, self._running
        sampled = {sample.metadata.namespace for sample in snapshot.all(PodMetrics)}
        if not running and not sampled:
            return set()
        owners = {(pod.metadata.namespace, pod.metadata.owner_references) for pod in snapshot.all(Pod)}
        names = {(namespace, owner.name) for namespace, references in owners for owner in references}
        # A ReplicaSet's name is its Deployment's and a hash.
        names |= {(namespace, name.rpartition("-")[0]) for namespace, name in names}
        short = {each.namespace for each in running if (each.namespace, each.name) not in names}
        return short | (sampled - {namespace for namespace, _ in owners})

    def _tables_cover_nodes(self) -> bool:
        tabled = {table.node for found in self._files for table in found.tables if table.whole}
        held = any(table.rows for found in self._files for table in found.tables)
        return held and bool(tabled) and all(node.name in tabled for node in self._snapshot.all(Node))

    def _lists_every_node(self) -> bool:
        names = {node.name for node in self._snapshot.all(Node)}
        pods = self._snapshot.all(Pod)
        records = (pod.unscheduled for pod in pods if not pod.spec.node_name and pod.unplaced)
        judged = {int(said[1]) for each in records if each and (said := _NODES_JUDGED.match(each.message))}
        if len(names) in judged:
            return True
        if any(pod.ready for pod in pods if pod.spec.node_name not in names):
            return False
        if listings := [listing for listing in self._listings if "Node" in listing.by_kind]:
            return not all(listing.cut_short for listing in listings)
        return len(names) > max(judged, default=1)


def _pooled(files: Sequence[Findings]) -> list[Listing]:
    """Single objects stand for a list when one file holds several, or a folder exports the namespaces too."""
    everything = [item for found in files for item in found.loose]
    if any(isinstance(item, Namespace) and item.name == "kube-public" for item in everything):
        return [Listing(everything)]
    return [Listing(found.loose) for found in files if len(found.loose) > 1]
