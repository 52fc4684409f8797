"""One pod before one cluster: what every filter is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from vacancy.cluster.evidence import Gap
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts
from vacancy.fit.cluster import Cluster
from vacancy.fit.gangs import IN_A_GANG, in_a_gang
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Shift

Filter = Callable[[Shift], Iterable[Rejection]]


@dataclass
class Attempt:
    pod: Pod
    cluster: Cluster
    requests: Amounts
    unknowns: list[Gap] = field(default_factory=list)

    def __post_init__(self) -> None:
        volumes = self.pod.spec.volumes
        self.has_volumes = bool(volumes) and any(volume.attaches for volume in volumes)
        if in_a_gang(self.pod, self.cluster.snapshot):
            self.doubts(IN_A_GANG)

    def confirms_missing(self, kind: type[Resource], refusal: str) -> bool:
        """Whether an object that the snapshot lacks can be taken not to exist. If not, note the gap."""
        recorded = self.pod.unscheduled
        if self.cluster.snapshot.knows(kind) or (recorded and refusal in recorded.message):
            return True
        self.lacks(kind)
        return False

    def lacks(self, kind: type[Resource]) -> None:
        entry = KINDS[kind.__name__]
        command = kubectl("get", entry.resource, *(["-A"] if entry.namespaced else []), "-o", "json")
        summary = f"{entry.name} objects were not collected, so the rules that need them were not checked."
        self.doubts(Gap(f"{entry.plural}-unseen", summary, f"{command} > {entry.plural}.json"))

    def doubts(self, gap: Gap) -> None:
        if gap not in self.unknowns:
            self.unknowns.append(gap)


def fixed(rejections: Sequence[Rejection]) -> Filter | None:
    """The filter of a plugin whose answer does not depend on other pods."""
    return (lambda _: rejections) if rejections else None
