"""One shape of unplaced pod under diagnosis."""

from functools import cached_property

from vacancy.causes.scene import Scene
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.messages import parse
from vacancy.cluster.meta import Resource
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import short_name
from vacancy.cluster.selectors import equalities
from vacancy.cluster.storage import CSIDriver, CSINode, CSIStorageCapacity, PersistentVolume
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.shapes import Shape
from vacancy.fit.verdict import Verdict, judge

# The simulation takes these kinds as empty when they were not collected, and then cannot find that reason.
_RESTS_ON: dict[str, tuple[type[Resource], ...]] = {
    "volume-limit": (CSINode,),
    "no-volume": (PersistentVolume, CSIDriver, CSIStorageCapacity),
}


class Subject:
    def __init__(self, shape: Shape, scene: Scene) -> None:
        self.scene = scene
        self.cluster = scene.cluster
        self.snapshot = scene.snapshot
        self.shape = shape
        self.pod = shape.pods[0]
        self.verdict = shape.verdict
        self.workload = shape.workload
        self.name = short_name(shape.workload)

    def where(self, nodes: Mask) -> str:
        """Name a few nodes, or count many."""
        number = int(nodes.sum())
        return f"{number:,} nodes" if number > 3 else listed(self.cluster.nodes.named(nodes))

    @cached_property
    def confinement(self) -> str:
        """A parenthesis that says which nodes the pod's selector holds it to, if it rules any out."""
        spec = self.pod.spec
        if self.pod.daemon or not any(isinstance(each, SelectorMismatch) for each in self.verdict.rejections):
            return ""
        rules = [*equalities(spec.node_selector or {}), *filter(None, [spec.affinity.node_affinity.required])]
        return f" (it needs a node with {listed(map(str, rules))})"

    @cached_property
    def fully_known(self) -> bool:
        """Whether the simulation saw all that the pod's scheduler sees."""
        scene, verdict = self.scene, self.verdict
        complete = scene.sees_all_nodes and scene.sees_all_pods and not scene.sketched
        if not complete or verdict.unknowns or verdict.held == "other-scheduler":
            return False
        message = parse(self.recorded)
        needed = (kind for reason in message.reasons for kind in _RESTS_ON.get(reason.name, ()))
        return not message.unparsed and all(map(self.snapshot.knows, needed))

    @property
    def fits(self) -> bool:
        """Whether some node would take it, and nothing that the simulation lacks is known to object."""
        unopposed = not (
            self.recorded or self.pod.unscheduled or self.verdict.unknowns or self.scene.sketched
        )
        modelled = self.fully_known or unopposed or (self.verdict.held and not self.recorded)
        return bool(modelled and self.verdict.feasible.any())

    @cached_property
    def record(self) -> list[Evidence]:
        """The scheduler's last message, if there is one. An event's text can be stale, so it comes second."""
        for index, condition in enumerate(self.pod.status.conditions):
            if condition is self.pod.unscheduled and condition.message:
                return [observe(self.pod, "status.conditions", index, "message")]
        events = self.scene.events(self.pod.ref, "FailedScheduling")
        return [observe(event, "message") for event in events if parse(event.message).form != "karpenter"][:1]

    @property
    def recorded(self) -> str:
        return self.record[0].value if self.record else ""

    @cached_property
    def after_deletions(self) -> Verdict:
        """The verdict once every pod that is being deleted has gone."""
        if not len(self.scene.leaving):
            return self.verdict
        return judge(self.pod, self.scene.after_deletions, preempt=False)
