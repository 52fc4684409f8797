"""What Cluster Autoscaler's events and log say of each group. They name it by its id."""

import re
from typing import NamedTuple

from vacancy.autoscaler.cluster_autoscaler.membership import short_name
from vacancy.autoscaler.events import AutoscalerEvents
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import observe
from vacancy.cluster.snapshot import Snapshot

_FAILURES = ("FailedToScaleUpGroup", "ScaleUpTimedOut", "ScaleUpFailed")
_GROUP = re.compile(r"group (\S+?):?(?:\s|$)")


class SizeRequest(NamedTuple):
    size: int
    event: Event


class Activity:
    """Keyed by short name, since without a status a group is known by its nodes' label alone."""

    def __init__(self, events: AutoscalerEvents, snapshot: Snapshot) -> None:
        self._failures: dict[str, Event] = {}
        self._requests: dict[str, SizeRequest] = {}
        self._logged = {(each.sign, _group_in(each.text)): each for each in snapshot.all(LogSignal)}
        for event in events.current("TriggeredScaleUp", *_FAILURES):
            if event.reason in _FAILURES:
                self._failures.setdefault(_group_in(event.message), event)
            else:
                self._note_requests(event)

    def _note_requests(self, event: Event) -> None:
        for reason in parse(event.message).reasons:
            name = short_name(reason.subject)
            if reason.name == "scale-up" and name not in self._failures:
                self._requests.setdefault(name, SizeRequest(int(reason.text.rpartition(">")[2]), event))

    def failure(self, group_id: str) -> Event | None:
        return self._failures.get(short_name(group_id))

    def request(self, group_id: str) -> SizeRequest | None:
        """The latest, unless a failure has followed it."""
        return self._requests.get(short_name(group_id))

    def logged(self, sign: str, group_id: str) -> list[Evidence]:
        signal = self._logged.get((sign, short_name(group_id)))
        return [observe(signal, "text")] if signal else []


def _group_in(text: str) -> str:
    found = _GROUP.search(text)
    return short_name(found[1]) if found else ""
