"""What every autoscaler provides. Nothing outside an autoscaler's own package asks which one it is."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from vacancy.autoscaler.causes import AtLimit, GroupReason, LaunchFailure, NoMatch, ScalingCause, group_title
from vacancy.autoscaler.controller.installation import Signature
from vacancy.autoscaler.controller.presence import Presence
from vacancy.autoscaler.results import Controller, Group, Hold, Outcome
from vacancy.cluster import messages
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts, amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.fixes.fix import Fix
from vacancy.simulate.eviction import move_off
from vacancy.simulate.node_template import NodeCounts, NodeTemplate

NODES = "nodes"  # limited like a resource, of which each node adds one
NodeChanges = Sequence[tuple[Node, int]]  # how many of each a simulation has added, or taken away
_OUTCOMES: tuple[tuple[type[ScalingCause], Outcome], ...] = (
    (NoMatch, "no-fit"),
    (LaunchFailure, "failing"),
    (AtLimit, "at-limit"),
)


@dataclass(eq=False)
class UpcomingNodes:
    """Nodes that have been asked for and are not ready yet."""

    templates: Sequence[NodeTemplate]  # each node will be like one of these; none, if that is unknown
    count: int
    finding: Finding
    name: str  # as the autoscaler's events name it


@dataclass(frozen=True, eq=False)
class GrowthBlock:
    """What keeps a group from growing, even if its node would fit."""

    finding: Finding
    wording: str = ""  # as the autoscaler would record it

    @cached_property
    def reason(self) -> GroupReason:
        return GroupReason(self.finding.code, self.finding.summary, self.wording)

    @cached_property
    def outcome(self) -> Outcome | None:
        """What it makes of a row whose node would fit."""
        return next((said for kind, said in _OUTCOMES if isinstance(self.finding.cause, kind)), None)


@dataclass(frozen=True)
class Offer:
    """An autoscaler's own answer for one pod and one group."""

    fits: bool | None = None  # whatever the blocks; None if the snapshot does not show
    templates: Sequence[NodeTemplate] = ()  # the nodes that would do, best first, or else the nearest miss
    blocks: Sequence[GrowthBlock] = ()
    misfits: Sequence[GroupReason] = ()
    note: str = ""

    def findings(self, *kinds: type[ScalingCause]) -> list[Finding]:
        return [block.finding for block in self.blocks if isinstance(block.finding.cause, kinds)]

    def without_limits(self) -> "Offer":
        return replace(self, blocks=[b for b in self.blocks if not isinstance(b.finding.cause, AtLimit)])


@dataclass(eq=False, kw_only=True)
class NodeGroup(ABC):
    """Nodes that an autoscaler adds and removes under one set of rules."""

    ref: ObjectRef
    summary: Group
    members: Sequence[Node]
    upcoming: list[UpcomingNodes] = field(default_factory=list)
    limits_known: bool = True

    limit_noun: ClassVar[str]
    grows_by_hand: ClassVar[bool]  # its nodes can be had without the autoscaler
    replaces_nodes: ClassVar[bool]  # with cheaper ones, where it cannot simply remove them

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def title(self) -> str:
        return group_title(self.ref)

    @abstractmethod
    def owns(self, node: Node) -> bool:
        """Whether a real or simulated node counts as one of its own."""

    @abstractmethod
    def template(self, instance_type: str = "", zone: str = "") -> NodeTemplate | None:
        """A node that it could add, for no pod in particular."""

    @abstractmethod
    def ignores(self, pod: Pod, cluster: Cluster) -> str:
        """Why the autoscaler never considers this pod, or ""."""

    @abstractmethod
    def offer(self, pod: Pod, cluster: Cluster) -> Offer:
        """For one pod, with the limits as they stand."""

    @abstractmethod
    def offer_within(
        self, headroom: Amounts, pod: Pod, replicas: int, cluster: Cluster, lost_zones: Collection[str] = ()
    ) -> Offer:
        """The next node for these replicas. The caller counts how many of it `headroom` allows."""

    @abstractmethod
    def headroom(self, changes: NodeChanges, limits: Amounts) -> Amounts:
        """The capacity that it may still add after these changes. `limits` override its own."""

    @abstractmethod
    def fixes(self, changes: NodeChanges, findings: Sequence[Finding]) -> Iterator[Fix]:
        """What would let it add its share of these changes, against its limits and these findings."""

    def by_hand(self, nodes: int) -> list[str]:
        """Commands that add this many nodes without the autoscaler, if there are any."""
        return []

    def description_for(self, pod: Pod, cluster: Cluster) -> Fix | None:
        """What the autoscaler must be told of nodes that it cannot see, to add one for this pod."""
        return None

    @abstractmethod
    def holds(self, cluster: Cluster, node: int) -> Iterator[Hold]:
        """What keeps the autoscaler from removing a member, short of finding room for its pods."""

    @abstractmethod
    def movers(self, cluster: Cluster, node: int) -> list[int]:
        """The pods for which it would have to find room."""

    def stranded(self, cluster: Cluster, node: int, movers: list[int]) -> list[int]:
        return move_off(cluster.fork(), [node], movers)


class Autoscaler(ABC):
    """One product, as one snapshot shows it. It may have several controllers, or none."""

    signature: ClassVar[Signature]
    group_noun: ClassVar[str]
    # Whether its events give each group's reason in words that a simulation can match.
    records_every_reason: ClassVar[bool] = False

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.snapshot = cluster, cluster.snapshot
        self.presence = Presence(self.snapshot, self.signature)

    @abstractmethod
    def controllers(self) -> Iterator[Controller]:
        """A later one replaces an earlier one of the same name."""

    @abstractmethod
    def groups(self, controllers: dict[str, Controller]) -> Sequence[NodeGroup]:
        """In the order in which it tries them."""

    @abstractmethod
    def lists_every_group(self) -> bool:
        """False if it may have, or may create, groups beyond those."""

    @abstractmethod
    def assumptions(self) -> Iterator[str]: ...

    def creator(self) -> str:
        """Who makes new groups for the pods that need them, or ""."""
        return ""

    def in_use(self, controller: Controller) -> bool:
        """Whether groups are still configured for a controller, even if it does not run."""
        return False

    def shows_upcoming(self) -> bool:
        """False if only its events can tell that a node is on its way."""
        return self.lists_every_group()

    def lacks_capacity(self, reason: messages.Reason) -> bool:
        """Whether a recorded refusal means that the cloud is sold out, given that a node would fit."""
        return False


def capacity_of(node: Node) -> Amounts:
    """What a node counts for against a limit."""
    return amounts(node.status.allocatable | node.status.capacity) | {NODES: 1}


def total_capacity(changes: Iterable[tuple[Node, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for node, number in changes:
        total.update({name: size * number for name, size in capacity_of(node).items()})
    return total


def as_changes(nodes: NodeCounts) -> NodeChanges:
    return [(template.node, number) for template, number in nodes.items()]


def distinct(values: Iterable[str]) -> list[str]:
    return sorted(set(values) - {""})
