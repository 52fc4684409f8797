"""What both autoscalers have in common: groups that offer new nodes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from vacancy.autoscaler.results import Finding, Group, Reason
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts, amounts


@dataclass(eq=False)
class Blueprint:
    """A node that does not exist yet."""

    group: str
    node: Node
    like: str = ""
    estimated: bool = False

    @property
    def described(self) -> str:
        kind = self.node.instance_type or (f"a node like {self.like}" if self.like else "a new node")
        return f"{kind} in {self.node.zone}" if self.node.zone else kind


@dataclass(eq=False)
class Arrival:
    """Nodes that have been asked for and are not ready yet."""

    blueprints: Sequence[Blueprint]  # each node will be like one of these; none, if that is unknown
    count: int
    finding: Finding
    name: str  # as the autoscaler's events name it


@dataclass(frozen=True)
class Block:
    """What keeps a group from growing, even if its node would fit."""

    finding: Finding
    wording: str = ""

    @property
    def reason(self) -> Reason:
        return Reason(self.finding.code, self.finding.summary, self.wording)


@dataclass(frozen=True)
class Offer:
    blueprints: Sequence[Blueprint] = ()  # alternatives, best first
    blocks: Sequence[Block] = ()
    conflicts: Sequence[Reason] = ()  # why no node of the group suits the pod, known without simulating
    doubt: str = ""  # why a misfit would not be conclusive
    note: str = ""


@dataclass(eq=False)
class Supplier(ABC):
    group: Group
    members: Sequence[Node]
    arrivals: list[Arrival] = field(default_factory=list)
    limits_known: bool = True

    @abstractmethod
    def offer(self, pod: Pod, requests: Amounts) -> Offer: ...

    @abstractmethod
    def ignores(self, pod: Pod) -> str:
        """Why the autoscaler never considers this pod, or ""."""

    def caveat(self, fitting: Sequence[Blueprint], offered: Sequence[Blueprint]) -> str:
        """What to bear in mind although the pod fits."""
        return ""


def capacity_of(node: Node) -> Amounts:
    return amounts(node.status.allocatable | node.status.capacity)


def distinct(values: Iterable[str]) -> list[str]:
    return sorted(set(values) - {""})
