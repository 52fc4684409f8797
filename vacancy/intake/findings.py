"""What one file says about a cluster."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import cast

from vacancy.cluster.evidence import Gap
from vacancy.cluster.managers import CustomObject
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.snapshot import Coverage, R


@dataclass
class Listing:
    """The answer to one list request."""

    items: list[Resource]
    kind: str = ""  # stated by a raw API list, even an empty one
    cut_short: bool = False  # one page of several

    @cached_property
    def by_kind(self) -> dict[str, list[Resource]]:
        groups: dict[str, list[Resource]] = {self.kind: []} if self.kind else {}
        for kind, items in groupby(self.items, type):
            groups.setdefault(cast(type[Resource], kind).qualified_kind, []).extend(items)
        return groups

    @cached_property
    def namespaces(self) -> set[str]:
        return {item.metadata.namespace for item in self.items} - {""}


@dataclass
class NonTerminatedPods:
    """What `kubectl describe node` says a node holds."""

    node: str
    rows: list[Pod]
    allocated: Amounts
    whole: bool = True


@dataclass
class Findings:
    file: str
    bundled: bool = False
    listings: list[Listing] = field(default_factory=list)
    loose: list[Resource] = field(default_factory=list)  # fetched by name, so siblings may exist
    unmodelled: list[CustomObject] = field(default_factory=list)
    declared: dict[str, Coverage] = field(default_factory=dict)
    listed_in: dict[str, list[str]] = field(default_factory=dict)
    server_version: str = ""
    captured_at: datetime | None = None
    gaps: list[Gap] = field(default_factory=list)
    # Rebuilt from text meant for people, so the real object wins where another file has it.
    described: list[Resource] = field(default_factory=list)
    tables: list[NonTerminatedPods] = field(default_factory=list)

    @property
    def real(self) -> list[Resource]:
        return [item for listing in self.listings for item in listing.items] + self.loose

    def all(self, kind: type[R]) -> list[R]:
        listed = [item for listing in self.listings for item in listing.by_kind.get(kind.qualified_kind, ())]
        return [item for item in listed + self.loose + self.described if isinstance(item, kind)]

    def lists(self, kind: type[Resource]) -> bool:
        return any(kind.qualified_kind in listing.by_kind for listing in self.listings)

    def __bool__(self) -> bool:
        objects = self.listings or self.loose or self.described or self.unmodelled
        return bool(objects or self.declared or self.server_version)
