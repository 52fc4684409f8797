"""One thing that a person can do. A remedy is a few fixes, proven together."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from vacancy.cluster.reference import ObjectRef
from vacancy.fixes.managers import Manager
from vacancy.simulate.changes import AnyChange

Aim = Literal["restore", "root"]  # get the pods running now, or remove the cause


class Edit(NamedTuple):
    """None stands for an absent field. With `new` equal to `old`, it only asserts."""

    path: tuple[str | int, ...]
    old: Any
    new: Any

    def reversed(self) -> "Edit":
        return Edit(self.path, self.new, self.old)


class ObjectPatch(Struct):
    object: ObjectRef
    edits: list[Edit]


class Fix(Struct, kw_only=True):
    kind: str  # such as "add-nodes" or "roll-back"
    summary: str  # an instruction, with no full stop
    aim: Aim = "root"
    rank: int = 4  # from 0, the quickest and safest, to 9, a last resort
    objects: list[ObjectRef] = []  # those that it changes, and any others that its text or commands name
    changes: list[AnyChange] = []  # the same, for the simulator
    patches: list[ObjectPatch] = []  # the fields that it changes
    managers: list[Manager] = []  # of the objects that it changes
    commands: list[str] = []
    undo: list[str] = []
    unsimulated: list[str] = []  # each is a reason why it cannot be called proven
    risk: str = field(default="", name="caution")  # as stored reports name it
    warning: str = ""
    temporary: bool = False
    plural: str = ""  # the summary of several such fixes, with {} for the names of what they change
