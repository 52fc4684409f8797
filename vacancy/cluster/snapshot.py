"""A cluster at one moment, and how much of it is known."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from itertools import chain, groupby
from typing import TypeVar, cast

from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.managers import CustomObject
from vacancy.cluster.memo import Memo
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Namespace, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import Deployment

R = TypeVar("R", bound=Resource)


class Coverage(StrEnum):
    COLLECTED = "collected"  # listed in full, perhaps with no items
    ABSENT = "absent"  # the cluster does not serve this API
    PARTIAL = "partial"  # some objects only, such as one namespace's
    FORBIDDEN = "forbidden"
    UNSEEN = "unseen"


class BlindSpot(StrEnum):
    """Where a missing pod could hide from a snapshot."""

    PODS = "pods"  # not every pod was listed
    UNPLACED_PODS = "unplaced-pods"  # nodes' tables name the pods, and cannot name one that has no node
    NODES = "nodes"
    WORKLOADS = "workloads"  # a pod that was never created shows only in its controller


class Snapshot(Memo):
    """What it remembers may depend on its objects alone."""

    def __init__(
        self,
        objects: Iterable[Resource] = (),
        *,
        recorded: Mapping[str, Coverage] | None = None,
        listed_in: Mapping[str, Collection[str]] | None = None,
        server_version: str = "",
        captured_at: datetime | None = None,
        gaps: Iterable[Gap] = (),
    ) -> None:
        """`objects` holds each object once.

        `recorded` is what the input says of each kind, by name. For a partial kind, `listed_in` names the
        namespaces in which it is complete.
        """
        super().__init__()
        self.recorded = dict(recorded or {})
        self.listed_in = {kind: frozenset(namespaces) for kind, namespaces in (listed_in or {}).items()}
        self.server_version = server_version
        self.captured_at = captured_at
        self.gaps = list(gaps)
        self._objects: defaultdict[type[Resource], list[Resource]] = defaultdict(list)
        self._by_key: dict[type[Resource], dict[str, Resource]] = {}
        self._by_namespace: dict[type[Resource], defaultdict[str, list[Resource]]] = {}
        self._by_controller: dict[type[Resource], defaultdict[ObjectRef | None, list[Resource]]] = {}
        self.add(objects)

    def add(self, objects: Iterable[Resource]) -> None:
        """For whoever is still assembling the snapshot; the objects must be new to it."""
        for kind, items in groupby(objects, type):
            self._objects[kind] += items
        self._by_key.clear()
        self._by_namespace.clear()
        self._by_controller.clear()
        self._memory.clear()

    def holding(self, objects: Iterable[Resource]) -> "Snapshot":
        """The same moment with these objects instead. It knows no more kinds than this one does."""
        return Snapshot(
            objects,
            recorded={name: self.coverage(kind.type) for name, kind in KINDS.items()},
            listed_in=self.listed_in,
            server_version=self.server_version,
            captured_at=self.captured_at,
            gaps=self.gaps,
        )

    @property
    def cluster_id(self) -> str:
        """The uid of kube-system, which lasts as long as the cluster; "" if the snapshot lacks it."""
        system = self.get(Namespace, "kube-system")
        return system.metadata.uid if system else ""

    def objects(self) -> Iterator[Resource]:
        return chain.from_iterable(self._objects.values())

    def all(self, kind: type[R]) -> Sequence[R]:
        return cast("list[R]", self._objects.get(kind, []))

    def get(self, kind: type[R], name: str, namespace: str = "") -> R | None:
        return cast("R | None", self._keyed(kind).get(f"{namespace}/{name}" if namespace else name))

    def _keyed(self, kind: type[Resource]) -> dict[str, Resource]:
        if kind not in self._by_key:
            self._by_key[kind] = {item.key: item for item in self.all(kind)}
        return self._by_key[kind]

    def within(self, kind: type[R], namespace: str) -> Sequence[R]:
        if kind not in self._by_namespace:
            self._by_namespace[kind] = defaultdict(list)
            for item in self.all(kind):
                self._by_namespace[kind][item.metadata.namespace].append(item)
        return cast("list[R]", self._by_namespace[kind].get(namespace, []))

    def controlled_by(self, kind: type[R], owner: ObjectRef) -> Sequence[R]:
        if kind not in self._by_controller:
            self._by_controller[kind] = defaultdict(list)
            for item in self.all(kind):
                self._by_controller[kind][item.controller_ref].append(item)
        return cast("list[R]", self._by_controller[kind].get(owner, []))

    @property
    def pods_not_running(self) -> Sequence[Pod]:
        """They are few, and several rules look among them alone."""
        return self.remember(
            "not running", lambda: [each for each in self.all(Pod) if each.status.phase != "Running"]
        )

    def find(self, ref: ObjectRef) -> Resource | None:
        kind, _, key = ref.partition("/")
        if known := KINDS.get(kind):
            return self._keyed(known.type).get(key)
        if CustomObject not in self._by_key:
            self._by_key[CustomObject] = {item.ref: item for item in self.all(CustomObject)}
        # An owner reference does not say whether its kind is namespaced.
        custom = self._by_key[CustomObject]
        return custom.get(ref) or custom.get(f"{kind}/{key.rpartition('/')[2]}")

    def coverage(self, kind: type[Resource]) -> Coverage:
        """In a bare kubectl List, a kind counts as collected if one object of it appears."""
        return self.recorded.get(
            kind.qualified_kind, Coverage.COLLECTED if self.all(kind) else Coverage.UNSEEN
        )

    def knows(self, kind: type[Resource], namespace: str = "") -> bool:
        """Whether the snapshot can support a claim that an object of this kind does not exist."""
        complete = self.coverage(kind) in (Coverage.COLLECTED, Coverage.ABSENT)
        return complete or namespace in self.listed_in.get(kind.qualified_kind, ())

    @property
    def from_text(self) -> bool:
        """Whether pods, or what they depend on, were rebuilt from text that leaves some rules out."""
        return any(gap.code in ("described-pods", "described-objects") for gap in self.gaps)

    def blind_spots(self) -> list[BlindSpot]:
        """Finding no problem is an all-clear only if this is empty."""
        hidden = {
            BlindSpot.PODS: not self.knows(Pod),
            BlindSpot.UNPLACED_PODS: any(pod.tabled for pod in self.pods_not_running),
            BlindSpot.NODES: not self.knows(Node),
            BlindSpot.WORKLOADS: not self.knows(Deployment),
        }
        return [spot for spot, applies in hidden.items() if applies]
