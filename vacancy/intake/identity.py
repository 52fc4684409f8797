"""Which files show one cluster at one moment. The sum of any others never existed."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import combinations

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.events import Event
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Namespace, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.usage import NodeMetrics, PodMetrics
from vacancy.intake.findings import Findings
from vacancy.intake.moment import latest

_PERMANENT = ("kube-system", "default")
_ONE_SITTING = timedelta(minutes=10)
# Files that hold a whole cluster are few, and comparing every pair must stay quick.
_MOST_COMPARED = 10


def require_one_cluster(files: Sequence[Findings]) -> None:
    if len(files) < 2:
        return
    _compare_marks(files)
    whole = [found for found in files if found.lists(Node) and found.all(Pod)][:_MOST_COMPARED]
    for first, second in combinations(whole, 2):
        if _self_contained(first) and _self_contained(second) and not _nodes(first) & _nodes(second):
            raise _two_clusters(first, second, "each has its own nodes and pods, and they share none")
    _compare_hosts(files)
    _compare_times(files)


def stray_manifests(files: Sequence[Findings]) -> set[str]:
    """Files that lie in a dump's folder and hold only objects that no API server has returned."""
    if not any(found.bundled for found in files):
        return set()
    if not any(found.described or any(item.metadata.uid for item in found.real) for found in files):
        return set()
    bundled = (found for found in files if found.bundled and not found.declared)
    return {found.file for found in bundled if found.real and all(map(_unapplied, found.real))}


def _unapplied(item: Resource) -> bool:
    if item.metadata.uid or item.metadata.creation_timestamp or _is_record(item):
        return False
    status = getattr(item, "status", None)
    return status is None or status == type(status)()


def _is_record(item: Resource) -> bool:
    """Events, usage and log lines may lack a uid, and nobody writes them by hand."""
    return isinstance(item, Event | NodeMetrics | PodMetrics) or not KINDS[item.qualified_kind].plural


def _compare_marks(files: Sequence[Findings]) -> None:
    seen: dict[str, tuple[str, Findings]] = {}
    for found in files:
        for mark, value in _marks(found):
            earlier, source = seen.setdefault(mark, (value, found))
            if earlier != value:
                raise _two_clusters(source, found, f"{mark} is {earlier} in one and {value} in the other")


def _marks(found: Findings) -> Iterator[tuple[str, str]]:
    for namespace in found.all(Namespace):
        if namespace.name in _PERMANENT and namespace.metadata.uid:
            yield f"the uid of namespace {namespace.name}", namespace.metadata.uid
    if found.server_version:
        yield "the Kubernetes version", ".".join(found.server_version.split(".")[:2])
    providers = {node.spec.provider_id.partition(":")[0] for node in found.all(Node)}
    if len(providers) == 1 and "" not in providers:
        yield "the nodes' provider", providers.pop()


def _compare_hosts(files: Sequence[Findings]) -> None:
    """One list of nodes, and pods from another file that all run on other nodes."""
    source = next((found for found in files if found.lists(Node) and _nodes(found)), None)
    known = {name for found in files for name in _nodes(found)}
    others = [found for found in files if found is not source and _hosts(found)]
    hosts = {name for found in others for name in _hosts(found)}
    if source and hosts and not hosts & known and sum(len(found.all(Pod)) for found in others) > 2:
        reason = f"the latter's pods run on nodes such as {min(hosts)}, none of which {source.file} lists"
        raise _two_clusters(source, others[0], reason)


def _compare_times(files: Sequence[Findings]) -> None:
    listed = [found for found in files if found.lists(Pod)]
    if len(listed) < 2:
        return
    largest = sorted(listed, key=lambda found: -len(found.all(Pod)))[:_MOST_COMPARED]
    keys = {id(found): {pod.key for pod in found.all(Pod)} for found in largest}
    for first, second in combinations(largest, 2):
        one, other = keys[id(first)], keys[id(second)]
        if one == other or not other or 2 * len(one & other) < len(one):
            continue
        times = sorted(filter(None, (found.captured_at or latest(found.real) for found in (first, second))))
        if len(times) == 2 and times[1] - times[0] > _ONE_SITTING and (other - one or first.lists(Node)):
            raise InvalidInput(
                f"{first.file} and {second.file} show one cluster at two moments "
                f"({times[0]:%Y-%m-%d %H:%M} and {times[1]:%Y-%m-%d %H:%M %Z}); make each its own snapshot."
            )


def _nodes(found: Findings) -> set[str]:
    return {node.name for node in found.all(Node)}


def _hosts(found: Findings) -> set[str]:
    return {pod.spec.node_name for pod in found.all(Pod) if not pod.finished} - {""}


def _self_contained(found: Findings) -> bool:
    hosts = _hosts(found)
    return bool(hosts) and hosts <= _nodes(found)


def _two_clusters(first: Findings, second: Findings, reason: str) -> InvalidInput:
    return InvalidInput(f"{first.file} and {second.file} come from different clusters: {reason}.")
