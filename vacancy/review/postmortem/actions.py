"""The action items that follow from an incident's causes."""

from collections.abc import Iterator
from datetime import date, timedelta

from msgspec import Struct

from vacancy.causes.cause import Cause
from vacancy.cluster.owners import short_name
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.review.postmortem import material
from vacancy.review.postmortem.chain import factors
from vacancy.review.postmortem.checks import Check, State
from vacancy.review.postmortem.material import Material
from vacancy.review.postmortem.story import Story
from vacancy.review.timeline.digest import kind_of
from vacancy.review.timeline.faults import sighting_key

MOST_ACTIONS, MOST_OF_A_KIND = 12, 3
SOON, LATER = 7, 30  # days

_MANIFEST_FIXES = {
    "node-selector": "Make the node selector of {name} match nodes that exist",
    "untolerated-taint": "Decide whether {name} belongs on the tainted nodes, and set its tolerations to match",
    "topology-spread": "Keep room in every domain that {name} spreads over, or make its spread a preference",
    "pod-anti-affinity": "Give {name} more usable nodes than replicas, or make its anti-affinity a preference",
    "pod-affinity": "Make sure that the pods which {name} must run beside exist, or relax its affinity",
    "host-port": "Stop {name} from needing a host port, or give it a node for each replica",
    "limit-as-request": "Give {name} requests of its own, below its limits",
    "init-container-request": "Lower the requests of the init containers and sidecars of {name}",
    "request-typo": "Correct the unit of the request of {name}",
    "pod-too-large": "Make {name} fit the nodes on offer, or offer a larger node",
    "scheduling-gate": "Find what should lift the scheduling gate of {name}",
    "scheduler-missing": "Run the scheduler that {name} names, or let it use the default",
    "pod-limit": "Raise the pod ceiling of the nodes that {name} may use, or add one",
    "volume-limit": "Spread the volumes that compete with {name} over more nodes",
    "storage-class-missing": "Create StorageClass {name}, or have its claims name one that exists",
    "claim-missing": "Create claim {name} together with the workload that mounts it",
    "claim-unbound": "Repair the provisioning of claim {name}",
    "resource-not-offered": "Provide nodes that offer {name}, with its device plugin running",
    "node-unhealthy": "Repair or replace {name}, and have failed nodes replaced automatically",
    "node-cordoned": "Finish or undo the maintenance of {name}",
}
# No pod could run at all with one of these, so running pods prove it mended.
_PROVEN_BY_RUNNING = frozenset(
    """
    node-selector untolerated-taint request-typo pod-too-large scheduling-gate scheduler-missing
    storage-class-missing claim-missing claim-unbound resource-not-offered
    """.split()  # noqa: SIM905
)
# A check of the manifests against the cluster would have caught these before they were applied.
_FORESEEABLE = ("rollout", "created")
_OVERSIZED = frozenset({"request-typo", "pod-too-large", "limit-as-request", "init-container-request"})


class Action(Struct, kw_only=True):
    key: str
    title: str
    why: str = ""
    material: Material | None = None
    check: Check | None = None
    due_on: date
    owner: str = ""
    state: State = "open"


class Advisor:
    def __init__(self, story: Story) -> None:
        self.story = story
        self.today = story.chronicle.points[-1].at.astimezone(story.clock.zone).date()
        minor = {sighting_key(cause) for cause in factors(story)}
        sightings = story.chronicle.sightings
        self.causes = [each.cause for key, each in sightings.items() if each.blocked_at and key not in minor]
        self.risks = [each.cause for each in sightings.values() if not each.blocked_at]

    def actions(self) -> list[Action]:
        found = (
            *self._controller(),
            *self._workloads(),
            *self._requests(),
            *self._policies(),
            *self._supply(),
        )
        unique = list({action.key: action for action in reversed(found)}.values())[::-1]
        guards = list(self._guards())
        return [*unique[: MOST_ACTIONS - len(guards)], *guards]

    def _action(
        self,
        key: str,
        title: str,
        why: str = "",
        days: int = SOON,
        ready: Material | None = None,
        check: Check | None = None,
    ) -> Action:
        return Action(
            key=key, title=title, why=why, material=ready, check=check, due_on=self.today + timedelta(days)
        )

    def _with(self, *codes: str) -> list[Cause]:
        return [cause for cause in (*self.causes, *self.risks) if cause.code in codes][:MOST_OF_A_KIND]

    def _blocking(self, *codes: str) -> list[Cause]:
        return [cause for cause in self._with(*codes) if cause in self.causes]

    def _controller(self) -> Iterator[Action]:
        controller = next(iter(self.story.peak.controllers), None)
        if controller and self._with("autoscaler-controller-missing", "autoscaler-crashing"):
            yield self._action("autoscaler", f"Get {controller.name} running", check=Check("autoscaler-runs"))
            name = short_name(min(self.story.chronicle.controllers, default=controller.product))
            why = "The rule also fires when the Deployment does not exist at all."
            yield self._action(
                "autoscaler-alert",
                f"Alert when {controller.name} is missing or down",
                why,
                ready=material.controller_alert(name),
            )
        if self._with("autoscaler-crd-missing", "autoscaler-identity-denied"):
            parts = {"autoscaler-crd-missing": "CRDs", "autoscaler-identity-denied": "IAM role"}
            owned = " and ".join(part for code, part in parts.items() if self._with(code))
            yield self._action(
                "autoscaler-parts",
                f"Manage the autoscaler's {owned} in the same place as its controller",
                days=LATER,
            )
        for cause in self._with("autoscaler-image-drift"):
            why = "Upgrade with --reset-then-reuse-values, since --reuse-values keeps the old chart's image."
            yield self._action(
                "image-drift", "Run the controller image that its chart specifies", why, check=_gone(cause)
            )

    def _supply(self) -> Iterator[Action]:
        karpenter = any(controller.product == "karpenter" for controller in self.story.peak.controllers)
        for cause in self._blocking("autoscaler-at-limit"):
            name = short_name(cause.subject) or "the autoscaler"
            check = Check("group-has-room", cause.code, cause.subject)
            yield self._action(
                f"limit {name}",
                f"Give {'node group ' * (kind_of(cause.subject) == 'NodeGroup')}{name} room to grow, or record why it is capped",
                check=check,
            )
            why = (
                "" if karpenter else "Cluster Autoscaler needs --emit-per-nodegroup-metrics for these series."
            )
            yield self._action(
                "limit-alert",
                "Alert when the autoscaler nears its limit",
                why,
                ready=material.limit_alert(karpenter),
            )
        if self._blocking("autoscaler-no-matching-group"):
            yield self._action("group", "Add a node group or pool whose nodes can take the affected pods")
        if self._blocking("autoscaler-cloud-failure"):
            yield self._action(
                "cloud", "Allow more instance types and zones, and review the cloud account's quotas"
            )
        if self._blocking("autoscaler-none"):
            title = "Decide how the cluster gets a node when it needs one: an autoscaler, or planned headroom"
            yield self._action("autoscaler", title, days=LATER, check=Check("autoscaler-runs"))

    def _workloads(self) -> Iterator[Action]:
        for cause in self._blocking("volume-zone")[:1]:
            exposure = next(iter(self._with("zone-without-spare-room")), None)
            workload = self._workload(cause)
            title = f"Keep spare room for {short_name(workload)} in its volume's zone, or replicate it across zones"
            yield self._action(
                f"zone {workload}", title, check=_gone(exposure, workload) if exposure else None
            )
        for cause in (
            cause for cause in self.causes if cause.code in _MANIFEST_FIXES and not self._is_aside(cause)
        ):
            title = _MANIFEST_FIXES[cause.code].format(
                name=cause.subject.partition("/")[2]
                if kind_of(cause.subject) == "Resource"
                else short_name(cause.subject)
            )
            yield self._action(sighting_key(cause), title, check=self._check(cause))

    def _check(self, cause: Cause) -> Check:
        if cause.code in _PROVEN_BY_RUNNING:
            return _gone(cause, self._workload(cause))
        return Check(
            "node-usable" if kind_of(cause.subject) == "Node" else "no-relapse", cause.code, cause.subject
        )

    def _is_aside(self, cause: Cause) -> bool:
        """A taint on nodes that the pod was never meant for is not a fault, when something else blocks it too."""
        others = (each for each in self.causes if each.problem == cause.problem and each is not cause)
        return cause.code == "untolerated-taint" and any(
            not each.code.startswith("autoscaler-") for each in others
        )

    def _workload(self, cause: Cause) -> str:
        if cause.subject in self.story.chronicle.scope.workloads:
            return cause.subject
        problem = next(
            (each for each in self.story.peak.problems if each.id == cause.problem),
            self.story.peak.problems[0],
        )
        return next(iter(problem.workloads), "")

    def _requests(self) -> Iterator[Action]:
        for cause in self._blocking("limitrange-default"):
            workload = self._workload(cause)
            title = f"State requests for every container of {short_name(workload)}"
            yield self._action(
                f"requests {workload}", title, check=Check("requests-stated", subject=workload)
            )
            why = "It checks workloads, because a LimitRange fills in a pod's requests before any policy sees them."
            yield self._action(
                "requests-policy",
                "Reject workloads that state no requests",
                why,
                LATER,
                material.requests_policy(),
            )
        for cause in self._blocking("copied-default-request")[:1]:
            yield self._action(
                "copied",
                "Replace the copied default request with measured ones, starting in the shared chart",
                "",
                LATER,
                material.rightsizing(),
                _gone(cause),
            )
        for cause in [] if self._blocking("copied-default-request") else self._blocking("over-requested")[:1]:
            yield self._action(
                "rightsize",
                "Bring requests closer to measured usage",
                "",
                LATER,
                material.rightsizing(),
                _gone(cause),
            )
        if self._blocking(*_OVERSIZED):
            yield from self._size_cap()

    def _size_cap(self) -> Iterator[Action]:
        point = next(point for point in self.story.chronicle.points if point.blocked)
        resource = MEMORY if all("CPU" not in cause.summary for cause in self._blocking(*_OVERSIZED)) else CPU
        totals, unit = point.resources.get(resource), 100 if resource == CPU else 2**26
        if point.nodes and totals and totals.allocatable:
            half = max(unit, totals.allocatable // point.nodes // 2 // unit * unit)
            why = "The ceiling below is about half of this cluster's average node. Adjust it before use."
            yield self._action(
                "size-policy",
                "Reject oversized requests at admission",
                why,
                LATER,
                material.size_policy(resource, half),
            )

    def _policies(self) -> Iterator[Action]:
        for cause in self._blocking("pdb-blocks-eviction"):
            title = f"Let budget {cause.subject.partition('/')[2]} allow one eviction at a time"
            yield self._action(
                sighting_key(cause), title, ready=material.budget_patch(cause.subject), check=_gone(cause)
            )
        for cause in self._blocking("quota-exceeded"):
            title = f"Size quota {cause.subject.partition('/')[2]} for peak replicas and a rollout's surge"
            yield self._action(sighting_key(cause), title, check=self._check(cause))

    def _guards(self) -> Iterator[Action]:
        """What would catch the next one sooner."""
        if self._blocking("pdb-blocks-eviction"):
            yield self._action(
                "budget-alert", "Alert on budgets that allow no eviction", ready=material.budget_alert()
            )
        if self._blocking("quota-exceeded"):
            yield self._action(
                "quota-alert", "Alert when a quota is nearly used", ready=material.quota_alert()
            )
        if any(outage.most_pending for outage in self.story.chronicle.outages):
            yield self._action(
                "pending-alert",
                "Alert on pods that fit on no node, unless an alert already does",
                ready=material.unschedulable_alert(),
            )
        if self.story.trigger and self.story.trigger.kind in _FORESEEABLE:
            why = "It simulates the rendered manifests on the live cluster, and fails if their pods would not be placed."
            yield self._action(
                "release-check",
                "Check each release against the cluster in CI",
                why,
                LATER,
                material.release_check(),
            )


def _gone(cause: Cause, workload: str = "") -> Check:
    return Check("finding-gone", cause.code, cause.subject, workload)
