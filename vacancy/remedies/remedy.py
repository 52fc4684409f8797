"""A fix, with what the simulator made of it."""

from typing import Literal

from msgspec import Struct

from vacancy.simulate.changes import AnyChange

Aim = Literal["restore", "root"]  # bring service back now, or remove the cause


class NewNodes(Struct):
    like: str
    count: int
    labels: dict[str, str] = {}  # these override the model's


class Remedy(Struct, kw_only=True):
    problem: str = ""
    kind: str  # such as "add-nodes" or "roll-back"
    aim: Aim = "restore"
    summary: str
    proven: bool = False
    places: list[str] = []
    outcome: str = ""  # "Simulated: places 4 of 4.", or why a rejected remedy fails
    tries: int = 0  # how many ways of choosing nodes it held under
    commands: list[str] = []
    add_nodes: list[NewNodes] = []
    unsimulated: list[str] = []  # steps that the simulator cannot vouch for
    undo: list[str] = []
    verify: list[str] = []
    risk: str = ""
    warning: str = ""  # such as that the next Helm release reverts it
    temporary: bool = False  # an override that needs an owner and an expiry
    changes: list[AnyChange] = []  # the same fix as a what-if
