"""An unplaced pod under diagnosis. It stands for all those that the scheduler cannot tell from it."""

from collections.abc import Hashable
from datetime import timedelta
from functools import cached_property

from vacancy.causes.blockers import Blockers, out_of_service
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.messages import parse
from vacancy.cluster.meta import Resource
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import equalities
from vacancy.cluster.storage import CSIDriver, CSINode, CSIStorageCapacity, PersistentVolume
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.screen import Screen
from vacancy.fit.shapes import Shape
from vacancy.fit.verdict import Verdict, judge

# The simulation takes these kinds as empty when they were not collected, and then cannot find that reason.
_RESTS_ON: dict[str, tuple[type[Resource], ...]] = {
    "volume-limit": (CSINode,),
    "no-volume": (PersistentVolume, CSIDriver, CSIStorageCapacity),
}


# A working scheduler tries a new pod within seconds, and retries a refused one within five minutes.
PATIENCE = timedelta(minutes=10)


class PendingPod:
    def __init__(self, shape: Shape, state: ClusterState) -> None:
        self.state = state
        self.cluster = state.cluster
        self.snapshot = state.snapshot
        self.shape = shape
        self.pod = shape.pods[0]
        self.verdict = shape.verdict
        self.owner = shape.workload
        # What its causes call it. A Spark driver is not the executors that it owns.
        self.workload = self.owner
        if self.owner.kind == "Pod" and self.pod.controller:
            self.workload = ObjectRef.of("Pod", f"{self.pod.name.rpartition('-')[0]}-*", self.pod.namespace)

    def where(self, nodes: Mask) -> NodeNames:
        number = int(nodes.sum())
        return NodeNames(number, tuple(self.cluster.nodes.named(nodes)) if number <= 3 else ())

    @cached_property
    def blockers(self) -> Blockers:
        return Blockers(self.verdict, self.state, lambda: self.after_deletions)

    @property
    def pattern(self) -> Hashable:
        """Equal for pods whose `blockers` have the same codes on the same nodes."""
        if not (len(self.state.leaving) and any(map(out_of_service, self.verdict.rejections))):
            return self.verdict.pattern
        screen, later = Screen.of(self.pod, self.cluster), self.state.after_deletions
        # To a pod that the screen decides, pods that are being deleted matter only for their room.
        room = screen.shortages(later) if screen.decides(later) else self.after_deletions.pattern
        return self.verdict.pattern, room

    @property
    def selector(self) -> tuple[str, ...]:
        """What its node selector and required node affinity ask for."""
        spec = self.pod.spec
        rules = [*equalities(spec.node_selector or {}), *filter(None, [spec.affinity.node_affinity.required])]
        return tuple(map(str, rules))

    @cached_property
    def confinement(self) -> tuple[str, ...]:
        """The selector, if it rules out any node."""
        confined = any(isinstance(each, SelectorMismatch) for each in self.verdict.rejections)
        return self.selector if confined and not self.pod.daemon else ()

    @property
    def preempting(self) -> bool:
        return bool(self.verdict.preemption or self.pod.status.nominated_node_name)

    @cached_property
    def fully_known(self) -> bool:
        """Whether the simulation saw all that the pod's scheduler sees."""
        state, verdict = self.state, self.verdict
        complete = state.sees_all_nodes and state.sees_all_pods and not self.snapshot.from_text
        if not complete or verdict.unknowns or verdict.held == "other-scheduler":
            return False
        message = parse(self.recorded)
        needed = (kind for reason in message.reasons for kind in _RESTS_ON.get(reason.name, ()))
        return not message.unparsed and all(map(self.snapshot.knows, needed))

    @property
    def fits(self) -> bool:
        """Whether some node would take it, and nothing that the simulation lacks is known to object."""
        unopposed = not (
            self.recorded or self.pod.unscheduled or self.verdict.unknowns or self.snapshot.from_text
        )
        modelled = self.fully_known or unopposed or (self.verdict.held and not self.recorded)
        return bool(modelled and self.verdict.feasible.any())

    @cached_property
    def record(self) -> list[Evidence]:
        """The scheduler's last message, if there is one."""
        record = self.state.events.scheduler_record(self.pod)
        if record is None or isinstance(record, Event):
            return [observe(record, "message")] if record else []
        return [observe(self.pod, "status.conditions", self.pod.status.conditions.index(record), "message")]

    @property
    def recorded(self) -> str:
        return self.record[0].value if self.record else ""

    @cached_property
    def after_deletions(self) -> Verdict:
        """The verdict once every pod that is being deleted has gone."""
        if not len(self.state.leaving):
            return self.verdict
        return judge(self.pod, self.state.after_deletions, preempt=False)
