"""What a file's place in a known bundle adds to its contents."""

import re

from vacancy.cluster.kinds import KINDS, Kind

_LOGS = (
    re.compile(r"/namespaces/([^/]+)/pods/([^/]+)/([^/]+)/[^/]+/logs/[^/]+$"),  # must-gather
    re.compile(r"/cluster-resources/pods/logs/([^/]+)/([^/]+)/([^/]+?)(?:-previous)?\.log$"),  # troubleshoot
)
_GATHERED = re.compile(r"/namespaces/([^/]+)/(?:core|apps|batch|policy|autoscaling|[^/]+\.k8s\.io)/[^/]+$")
_RESOURCES = re.compile(r"/cluster-resources/([a-z-]+)(?:/[^/]+)?\.json$")
_SHORT_NAMES = {"pvs": "PersistentVolume", "pvcs": "PersistentVolumeClaim", "resourcequota": "ResourceQuota"}


def log_owner(name: str) -> tuple[str, str] | None:
    """The pod, as namespace/name, and the container whose log this is."""
    place = next(filter(None, (pattern.search(name) for pattern in _LOGS)), None)
    return (f"{place[1]}/{place[2]}", place[3]) if place else None


def gathered_namespace(name: str) -> str:
    """The namespace of a list in a must-gather."""
    place = _GATHERED.search(name)
    return place[1] if place else ""


def one_of_all(name: str) -> bool:
    """A must-gather saves every object of a cluster-wide kind, each in its own file."""
    return "/cluster-scoped-resources/" in name


def unstated_kind(name: str) -> Kind | None:
    """Older support bundles hold arrays and lists that do not state their kind."""
    place = _RESOURCES.search(name)
    if not place:
        return None
    word = place[1].replace("-", "")
    return next((k for k in KINDS.values() if word == k.plural or _SHORT_NAMES.get(word) == k.name), None)
