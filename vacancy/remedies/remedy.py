"""Fixes that solve a problem together, with what the simulator made of them."""

from msgspec import Struct

from vacancy.cluster.reference import ObjectRef
from vacancy.fixes.fix import Aim
from vacancy.simulate.changes import AddNodes, AnyChange


class Remedy(Struct, kw_only=True):
    problem: str = ""
    kind: str  # those of its fixes, such as "roll-back" or "tolerate + add-nodes"
    aim: Aim = "restore"
    summary: str
    objects: list[ObjectRef] = []  # all that it changes or names; a pod is given as its workload
    proven: bool = False
    places: list[str] = []
    outcome: str = ""  # "Simulated: places 4 of 4.", or why a rejected remedy fails
    still_pending: ObjectRef | None = None  # of a rejected remedy, the worst-hit workload that it leaves
    tries: int = 0  # how many ways of choosing nodes it held under
    commands: list[str] = []
    add_nodes: list[AddNodes] = []  # copies of real nodes
    unsimulated: list[str] = []  # why it is not proven
    undo: list[str] = []
    verify: list[str] = []
    risk: str = ""
    warning: str = ""  # such as that the next Helm release reverts it
    temporary: bool = False  # an override that needs an owner and an expiry
    changes: list[AnyChange] = []  # the same as a what-if
