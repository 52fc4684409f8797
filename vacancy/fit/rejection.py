"""What a filter returns: the nodes that refuse a pod, and the facts behind the refusal."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import ClassVar

from vacancy.fit.arrays import Ints, Mask


@dataclass(eq=False)
class Rejection:
    """Not an ABC, whose `isinstance` is ten times as slow. The type checker enforces what is abstract."""

    nodes: Mask
    # Where the scheduler would get as far as this reason within its plugin, if not on all of `nodes`.
    reported: Mask | None = field(default=None, kw_only=True)

    # Reasons that name the same plugin are all reported; otherwise a node stops at its first.
    jointly: ClassVar[str] = ""
    # False is upstream's UnschedulableAndUnresolvable: preemption is not tried.
    resolvable: ClassVar[bool] = False
    # False if it stands wherever other pods go.
    depends_on_pods: ClassVar[bool] = True

    @property
    @abstractmethod
    def code(self) -> str:
        """The cause code that this leads to."""

    @property
    @abstractmethod
    def reason(self) -> str:
        """The scheduler's own words."""

    @property
    @abstractmethod
    def label(self) -> str:
        """A few words that hold for every node."""

    def explain(self, node: int) -> str:
        """The facts on one node."""
        return self.label

    def nearest(self) -> int:
        """The node that comes closest to passing."""
        return int(self.nodes.argmax())

    def variants(self) -> Ints | None:
        """A key per node: nodes with equal keys share an explanation. None if all do."""
        return None

    def beyond_preemption(self) -> Mask | bool:
        return not self.resolvable

    def pattern(self) -> Hashable:
        """Equal only for rejections of one reason, on the same nodes, that a diagnosis would weigh alike."""
        return self


class Abort(Rejection):
    """An error inside a plugin. On any node that gets this far, it ends the attempt for every node."""

    @abstractmethod
    def error(self, node: int) -> str:
        """The scheduler's words, which follow `reason`."""

    def explain(self, node: int) -> str:
        return f"the scheduler fails: {self.error(node)}"


@dataclass(eq=False)
class Aborted(Rejection):
    """The nodes that an error on another node costs the pod."""

    abort: Abort
    node: int

    label = "Scheduler error on another node"

    @property
    def code(self) -> str:
        return self.abort.code

    @property
    def reason(self) -> str:
        return f"{self.abort.reason}: {self.abort.error(self.node)}"
