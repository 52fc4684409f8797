"""A node as a row of the list, or as its own page."""

from dataclasses import dataclass

from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.review.wells.survey import NodeReason, Survey

USUAL = (CPU, MEMORY, PODS)


@dataclass
class Load:
    resource: str
    allocatable: int
    requested: int
    used: float | None

    @property
    def free(self) -> int:
        return max(self.allocatable - self.requested, 0)


@dataclass
class NodeRow:
    survey: Survey
    row: int

    @property
    def name(self) -> str:
        return self.survey.nodes.names[self.row]

    @property
    def note(self) -> str:
        return self.survey.nodes.notes[self.row]

    @property
    def place(self) -> str:
        nodes = self.survey.nodes
        return " · ".join(
            filter(None, (column[self.row] for column in (nodes.zones, nodes.pools, nodes.instance_types)))
        )

    @property
    def reasons(self) -> list[NodeReason]:
        return self.survey.reasons(self.row)

    @property
    def victims(self) -> list[str]:
        return self.survey.victims(self.row)

    @property
    def loads(self) -> list[Load]:
        """The usual resources, then any other that this node offers."""
        loads = map(self._load, dict.fromkeys([*USUAL, *self.survey.nodes.loads]))
        return [load for load in loads if load.resource in USUAL or load.allocatable]

    def _load(self, resource: str) -> Load:
        loads = self.survey.loads(resource)
        return Load(resource, loads.allocatable[self.row], loads.requested[self.row], loads.used[self.row])

    def matches(self, words: str) -> bool:
        return words.casefold() in f"{self.name} {self.place}".casefold()
