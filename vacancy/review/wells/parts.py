"""The stored form of the node views: small parts, so that a page reads only what it draws."""

from enum import IntFlag
from typing import Protocol, TypeVar

import numpy as np
from msgspec import Struct

from vacancy.cluster.quantity import Amounts
from vacancy.fit.arrays import Mask

T = TypeVar("T")
# Every part's name carries the format, so parts of another format are simply not found.
FORMAT = "wells-1"
NODES = f"{FORMAT}/nodes"
NODES_PER_SHELF = 32


class Parts(Protocol):
    def __getitem__(self, name: str, /) -> bytes: ...


class Loads(Struct):
    """One resource, by node row. A node's `used` is None if it was not measured."""

    allocatable: list[int]
    requested: list[int]
    used: list[float | None]


class NodeList(Struct):
    """Columns by node row."""

    names: list[str]
    zones: list[str]
    pools: list[str]
    instance_types: list[str]
    notes: list[str]  # such as "cordoned"
    present: bytes
    changed: bytes  # in a what-if, the nodes that are new or that gained or lost a pod
    loads: dict[str, Loads]
    all_pods_seen: bool = True


class Mark(IntFlag):
    DAEMON = 1
    TERMINATING = 2
    ARRIVED = 4  # placed by a what-if
    ALONE = 8  # that, although it starts only with its gang


class PodColumns(Struct):
    """The pods of a run of nodes, as columns. The nth node's run from `starts[n]` to `starts[n + 1]`."""

    starts: list[int]
    keys: list[str]
    workloads: list[str]
    marks: list[int]
    requests: dict[str, list[int]]
    used: dict[str, list[float]]  # NaN: not measured


class Shortage(Struct, tag=True):
    """Kept as numbers, since its words differ on almost every node."""

    label: str
    nodes: bytes
    resource: str
    needs: int
    promised: dict[int, int]  # node row -> what nominated pods hold there, beyond its pods' requests


class RefusedNodes(Struct, tag="Refusal"):  # as stored boards name it
    label: str
    nodes: bytes
    details: list[str]
    detail_of: bytes  # for each refusing node in turn, an int32 index into `details`; empty if there is one


class Judgement(Struct):
    """What every node makes of one shape of pod."""

    workload: str
    requests: Amounts
    feasible: bytes
    victims: dict[str, list[str]]
    blockers: list[Shortage | RefusedNodes]
    volume_zones: list[str]
    held: str = ""
    unknowns: list[str] = []
    in_a_gang: bool = False


def shelf_name(index: int) -> str:
    return f"{FORMAT}/pods/{index}"


def judgement_name(shape: int) -> str:
    return f"{FORMAT}/shape/{shape}"


def bits(mask: Mask) -> bytes:
    return np.packbits(mask).tobytes()


def unbits(data: bytes, length: int) -> Mask:
    return np.unpackbits(np.frombuffer(data, np.uint8), count=length).astype(bool)
