"""One thing that a person can do. A remedy is a few fixes, proven together."""

from typing import Literal

from msgspec import Struct, field

from vacancy.cluster.reference import ObjectRef
from vacancy.simulate.changes import AnyChange

Aim = Literal["restore", "root"]  # get the pods running now, or remove the cause


class Fix(Struct, kw_only=True):
    kind: str  # such as "add-nodes" or "roll-back"
    summary: str  # an instruction, with no full stop
    aim: Aim = "root"
    rank: int = 4  # from 0, the quickest and safest, to 9, a last resort
    objects: list[ObjectRef] = []  # those that it changes, and any others that its text or commands name
    changes: list[AnyChange] = []  # the same, for the simulator
    commands: list[str] = []
    undo: list[str] = []
    unsimulated: list[str] = []  # each is a reason why it cannot be called proven
    risk: str = field(default="", name="caution")  # as stored reports name it
    warning: str = ""
    temporary: bool = False
    plural: str = ""  # the summary of several such fixes, with {} for the names of what they change
