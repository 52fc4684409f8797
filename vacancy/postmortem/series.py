"""Snapshots that are reviewed together without a database. Only what a draft needs is kept of each."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.snapshot import Snapshot
from vacancy.findings.problem import Problem
from vacancy.postmortem.actions import Action, suggested_actions
from vacancy.postmortem.checks import advanced, passes
from vacancy.postmortem.story import Story
from vacancy.review.analysis import analyse
from vacancy.review.wells.packing import pack
from vacancy.review.wells.view import Board, board
from vacancy.timeline.digest import Observation
from vacancy.timeline.digesting import digest
from vacancy.timeline.history import IncidentHistory, Scope
from vacancy.timeline.recording import history_of, scope_of


class SnapshotSeries:
    def __init__(self) -> None:
        self.observations: list[Observation] = []
        self._parts: dict[str, dict[str, bytes]] = {}
        self._clusters: dict[str, str] = {}

    def add(self, name: str, snapshot: Snapshot, progress: Callable[[str], None] = lambda _: None) -> None:
        if snapshot.captured_at is None:
            raise InvalidInput(
                f"{name}: nothing in it tells when it was taken, so it has no place on a timeline"
            )
        if snapshot.cluster_id and (other := self._other_cluster(snapshot.cluster_id, name)):
            raise InvalidInput(f"{name} and {other} are snapshots of different clusters")
        if any(seen.id == name for seen in self.observations):
            return
        analysis = analyse(snapshot, progress)
        report = replace(analysis.report, unplaced=[])
        self.observations.append(
            Observation(name, snapshot.captured_at, report, digest(analysis.cluster, report.autoscaler))
        )
        self.observations.sort(key=lambda seen: seen.at)
        if report.problems:
            self._parts[name] = pack(analysis.cluster, analysis.shapes)

    def _other_cluster(self, cluster_id: str, name: str) -> str:
        self._clusters.setdefault(cluster_id, name)
        return next((other for known, other in self._clusters.items() if known != cluster_id), "")

    def history(self, workloads: Collection[str] = ()) -> IncidentHistory:
        named = (p for seen in self.observations for p in seen.report.problems if _hits(p, workloads))
        scope = Scope().including(named) if workloads else scope_of(self.observations)
        history = history_of(self.observations, scope)
        if history.peak is None:
            whose = f" of {', '.join(workloads)}" if workloads else ""
            raise InvalidInput(f"no snapshot shows a problem{whose}, so there is no incident to write up")
        return history

    def board(self, story: Story) -> Board:
        return board(self._parts[story.peak.snapshot], story.peak.view())

    def actions(self, story: Story) -> list[Action]:
        actions = suggested_actions(story)
        for seen in (seen for seen in self.observations if seen.at > story.peak.at):
            for action in actions:
                if action.check:
                    action.state = advanced(action.state, passes(action.check, seen, action.done_at))
        return actions


def _hits(problem: Problem, workloads: Collection[str]) -> bool:
    return any(name in (ref.name, ref.key) for ref in problem.workloads for name in workloads)
