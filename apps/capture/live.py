"""Takes a Snapshot of a running cluster."""

from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from http import HTTPStatus

import msgspec

from apps.capture.api import Api, Refused
from apps.capture.controller_logs import controller_logs
from apps.capture.kubeconfig import CaptureFailed
from apps.capture.wanted import LISTED
from vacancy.autoscaler.cluster_autoscaler.provider import status_map_name
from vacancy.cluster.kinds import KINDS, Kind
from vacancy.cluster.meta import Fields, Resource
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.intake import gaps
from vacancy.intake.objects import Malformed, collection_paused

TIMEOUT_SECONDS = 600
_ESSENTIAL = ("Node", "Pod")
_REFUSALS: dict[int, Coverage] = {
    HTTPStatus.FORBIDDEN: Coverage.FORBIDDEN,
    HTTPStatus.NOT_FOUND: Coverage.ABSENT,
}


class _Version(Fields, frozen=True):
    git_version: str = ""
    group_version: str = ""


class _Group(Fields, frozen=True):
    name: str
    versions: list[_Version]  # preferred first


class _Groups(Fields, frozen=True):
    groups: list[_Group]


def capture(
    kubeconfig: str | None = None,
    context: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Snapshot:
    with closing(Api(kubeconfig, context)) as api:
        return capture_from(api, progress)


def capture_from(
    api: Api, progress: Callable[[str], None] = lambda _: None, timeout: float = TIMEOUT_SECONDS
) -> Snapshot:
    api.allow(timeout)
    try:
        with collection_paused():
            return _Capture(api, progress).run()
    except msgspec.DecodeError as error:
        raise CaptureFailed(f"{api.address} did not answer as a Kubernetes API server does.") from error


class _Capture:
    def __init__(self, api: Api, progress: Callable[[str], None]) -> None:
        self._api, self._progress = api, progress
        self._coverage: dict[str, Coverage] = {}
        self._served = _served_versions(api)

    def run(self) -> Snapshot:
        snapshot = Snapshot(server_version=_server_version(self._api))
        snapshot.add(item for kind in LISTED for item in self._list(kind))
        if all(self._coverage[name] not in (Coverage.COLLECTED, Coverage.PARTIAL) for name in _ESSENTIAL):
            raise CaptureFailed(
                f"{self._api.address} lets this user list neither nodes nor pods, even in the namespace "
                f"{self._api.namespace}. Name one that you may read, with -n."
            )
        snapshot.listed_in = {
            name: frozenset([self._api.namespace])
            for name, coverage in self._coverage.items()
            if coverage == Coverage.PARTIAL
        }
        snapshot.add(self._status_maps(snapshot))
        signals, log_gaps = controller_logs(self._api, snapshot)
        snapshot.add(signals)
        snapshot.recorded, snapshot.captured_at = self._coverage, datetime.now(UTC).replace(microsecond=0)
        snapshot.gaps = [*gaps.of_coverage(snapshot), *log_gaps]
        return snapshot

    def _list(self, kind: Kind, **query: str) -> list[Resource]:
        self._progress(f"Listing {kind.resource}")
        api_version = self._api_version(kind)
        self._coverage[kind.name] = Coverage.COLLECTED if api_version else Coverage.ABSENT
        try:
            return self._widest(kind, api_version, query) if api_version else []
        except Refused as refusal:
            if refusal.status not in _REFUSALS and kind.name in _ESSENTIAL:
                raise
            self._coverage[kind.name] = _REFUSALS.get(refusal.status, Coverage.UNSEEN)
        except (Malformed, CaptureFailed) as error:
            if kind.name in _ESSENTIAL:
                raise CaptureFailed(str(error)) from error
            self._coverage[kind.name] = Coverage.UNSEEN
        return []

    def _widest(self, kind: Kind, api_version: str, query: dict[str, str]) -> list[Resource]:
        """The whole cluster's objects, or failing that the user's own namespace's."""
        try:
            return self._api.list(kind, api_version, **query)
        except Refused as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN or not kind.namespaced or query:
                raise
        self._coverage[kind.name] = Coverage.PARTIAL
        return self._api.list(kind, api_version, self._api.namespace)

    def _api_version(self, kind: Kind) -> str:
        """The version to ask for, or "" if the cluster does not serve the group."""
        if self._served is None or not kind.group:
            return kind.api_version
        served = self._served.get(kind.group, [])
        return kind.api_version if kind.api_version in served else next(iter(served), "")

    def _status_maps(self, listed: Snapshot) -> list[Resource]:
        return self._list(KINDS["ConfigMap"], fieldSelector=f"metadata.name={status_map_name(listed)}")


def _server_version(api: Api) -> str:
    with suppress(Refused):
        return msgspec.json.decode(api.get("/version"), type=_Version).git_version
    return ""


def _served_versions(api: Api) -> dict[str, list[str]] | None:
    with suppress(Refused):
        groups = msgspec.json.decode(api.get("/apis"), type=_Groups).groups
        return {group.name: [each.group_version for each in group.versions] for group in groups}
    return None
