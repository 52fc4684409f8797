"""The rows that tell what happened to a cluster's nodes, workloads and settings."""

from collections import Counter

from vacancy.cluster.quantity import Amounts, describe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.timeline.digest import NODE_GROUP, TemplateState
from vacancy.timeline.entry import Entry

# Events on a node that say why it went.
DEPARTURES = {
    "SpotInterrupted": "a spot interruption",
    "InstanceTerminating": "the cloud's termination of the instance",
    "InstanceStopping": "the cloud's stopping of the instance",
    "DisruptionTerminating": "a disruption by Karpenter",
    "ScaleDown": "a scale-down by Cluster Autoscaler",
}
AUTOSCALER_KINDS = {
    NODE_GROUP: "node group",
    "NodePool": "NodePool",
    "IamRole": "IAM role",
    "CustomResourceDefinition": "the CRD",
}
_NODE_VERBS = {
    "node-left": "went away",
    "node-joined": "joined",
    "node-ready": "became ready",
    "node-unready": "stopped being ready",
}


class NodeChange(Entry, kw_only=True):
    """The same thing, to nodes at about the same time. `objects` holds the first few."""

    zones: list[str]  # of every one of them
    name: str = ""  # of the taint or label
    before: str = ""
    after: str | None = None
    changed_zones: list[str] = []  # that lost their last working node, or gained their first
    reasons: dict[str, int] = {}  # how many of the nodes have each of the `DEPARTURES`

    @property
    def aspect(self) -> object:
        return self.name, self.after

    def clause(self, voice: Voice) -> str:
        return self.event(voice) + self._places()

    def event(self, voice: Voice) -> str:
        nodes = count(len(self.zones), "node") if self.zones[1:] else f"node {self.subject.name}"
        return f"{nodes} {self._verb(voice)}"

    def gist(self, voice: Voice) -> str:
        if list(self.reasons.values()) == [len(self.zones)]:
            return f"{self.event(voice)} in {listed(map(DEPARTURES.__getitem__, self.reasons))}"
        return self.event(voice)

    def detail(self, voice: Voice) -> str:
        reasons = listed(
            DEPARTURES[reason] + (f" for {nodes:,} of them" if nodes < len(self.zones) else "")
            for reason, nodes in self.reasons.items()
        )
        said = (reasons and f"Events record {reasons}.", self.changed_zones and f"That {self.effect}.")
        return " ".join(part for part in said if part)

    @property
    def effect(self) -> str:
        zones, lost = listed(self.changed_zones), self.kind in ("node-left", "node-unready")
        return f"left {zones} with no working node" if lost else f"gave {zones} a working node"

    def _verb(self, voice: Voice) -> str:
        was = voice.be(len(self.zones))
        match self.kind:
            case "cordoned" | "uncordoned":
                return f"{was} {self.kind}"
            case "resized":
                return f"went from {self.before} to {self.after}"
            # Taints and labels are often named after the teams that they are for.
            case "tainted" | "untainted" | "relabelled" if voice.is_shared:
                return f"{was} {self.kind}"
            case "tainted" | "untainted":
                return f"{'gained' if self.kind == 'tainted' else 'lost'} the taint {self.name}"
            case "relabelled" if self.after is None:
                return f"lost the label {self.name}"
            case "relabelled":
                return f"{was} labelled {self.name}={self.after}"
        return _NODE_VERBS[self.kind]

    def _places(self) -> str:
        """Which nodes, where there are several, and where new ones are."""
        zones, by_zone = self.zones, Counter(self.zones)
        shown = self.kind == "node-joined" and all(zones)
        if len(zones) == 1:
            return f" in {zones[0]}" if shown else ""
        if len(zones) <= 3:
            nodes = zip(self.objects, zones, strict=True)
            return f" ({listed(f'{node.name} in {zone}' if shown else node.name for node, zone in nodes)})"
        if len(by_zone) == 1 or not all(zones):
            return f" in {zones[0]}" if all(zones) else ""
        return f" ({listed(f'{number} in {zone}' for zone, number in sorted(by_zone.items()))})"


class WorkloadChange(Entry, kw_only=True):
    def opens_with_name(self, voice: Voice) -> bool:
        return voice.shows(self.subject)


class Deployed(WorkloadChange, kw_only=True):
    kind: str = "created"
    replicas: int = 0
    autoscaler: str = ""  # the name of the one whose controller it is
    placed_at_once: bool = False

    def clause(self, voice: Voice) -> str:
        if self.autoscaler:
            return f"{self.autoscaler}'s controller was installed in {self.subject.namespace}"
        if self.objects[1:]:
            return f"{voice.names(self.objects)} were deployed"
        return f"{voice.name(self.subject)} was deployed with {count(self.replicas, 'replica')}"

    def detail(self, voice: Voice) -> str:
        return "Its pods were placed at once." if self.placed_at_once else ""


class Deleted(WorkloadChange, kw_only=True):
    kind: str = "deleted"

    def clause(self, voice: Voice) -> str:
        return f"{voice.name(self.subject)} {'ended' if self.subject.kind == 'Job' else 'was deleted'}"


class Scaled(WorkloadChange, kw_only=True):
    before: int
    after: int
    rescale: str | None = None  # the message of its HorizontalPodAutoscaler, if that did it
    scaler: ObjectRef | None = None  # that autoscaler

    def clause(self, voice: Voice) -> str:
        named = f" {self.scaler.name}" if self.scaler and voice.shows(self.scaler) else ""
        by = "" if self.rescale is None else f" by its HorizontalPodAutoscaler{named}"
        sizes = f"from {self.before:,} to {count(self.after, 'replica')}"
        return f"{voice.name(self.subject)} was scaled {sizes}{by}"

    def quotation(self, voice: Voice) -> str:
        return voice.quote(self.rescale or "")


class ReadinessChange(WorkloadChange, kw_only=True):
    kind: str = "readiness"
    before: tuple[int, int]  # pods that were ready, and wanted
    after: tuple[int, int]

    def clause(self, voice: Voice) -> str:
        was, now = (f"{ready:,} of {wanted:,}" for ready, wanted in (self.before, self.after))
        return f"{voice.name(self.subject)} went from {was} ready to {now}"


class NewRevision(WorkloadChange, kw_only=True):
    kind: str = "rollout"
    before: TemplateState
    after: TemplateState
    restored: int | None = None  # the revision that a rollback brought back

    @property
    def aspect(self) -> object:
        return self.after.revision

    def opens_with_name(self, voice: Voice) -> bool:
        return voice.shows(self.subject) and (self.restored is not None or not self.after.revision)

    def clause(self, voice: Voice) -> str:
        name, revision = voice.name(self.subject), self.after.revision
        if self.restored is not None:
            return f"{name} was rolled back to revision {self.restored}"
        return f"revision {revision} of {name} was released" if revision else f"{name} was updated"

    def gist(self, voice: Voice) -> str:
        return " and ".join([self.clause(voice), *self.edits[:1]])

    def detail(self, voice: Voice) -> str:
        if not voice.shows(self.subject):
            return ""
        edits, images = self.edits, self.new_images
        moved = f"changed {count(len(images), 'image')}"
        if len(images) == 1 and not voice.is_shared:
            moved = f"moved to the image {images[0].rpartition('/')[2]}"
        said = [f"It {listed(edits)}."] if edits else []
        return " ".join([*said, *([f"It {'also ' * bool(edits)}{moved}."] if images else [])])

    @property
    def new_images(self) -> list[str]:
        return [image for image in self.after.images if image not in self.before.images]

    @property
    def edits(self) -> list[str]:
        """What it changed that bears on placement."""
        old, new = self.before, self.after
        edits = [_request_edit(old.requests, new.requests)] if old.requests != new.requests else []
        for name in sorted(old.rules | new.rules):
            if old.rules.get(name) != new.rules.get(name):
                verb = "added" if name not in old.rules else "changed" if name in new.rules else "dropped"
                edits.append(f"{verb} the {name}")
        return edits


def _request_edit(old: Amounts, new: Amounts) -> str:
    if not new:
        return f"removed the pods' requests of {sizes(old)}"
    if not old:
        return f"gave each pod requests of {sizes(new)}"
    changed = [name for name in sorted(old | new) if old.get(name) != new.get(name)]
    was, now = (sizes({name: side.get(name, 0) for name in changed}) for side in (old, new))
    return f"changed each pod's requests from {was} to {now}"


def sizes(requests: Amounts) -> str:
    return listed(describe(name, value) for name, value in sorted(requests.items()))


class SettingChange(Entry, kw_only=True):
    """The terms that differ, on each side. None where the object did not exist."""

    kind: str = "setting"
    before: dict[str, str] | None = None
    after: dict[str, str] | None = None

    def clause(self, voice: Voice) -> str:
        ref = self.subject
        place = f" in {ref.namespace}" if ref.namespace else ""
        noun = AUTOSCALER_KINDS.get(ref.kind, ref.kind)
        return f"{f'{noun} {ref.name}{place}' if voice.shows(ref) else voice.name(ref)} {self._verb(voice)}"

    def _verb(self, voice: Voice) -> str:
        before, after = self.before, self.after
        if after is None:
            return "was deleted"
        if voice.is_shared:  # a role's trust and a pool's taints name other teams
            return "was created" if before is None else "was changed"
        if before is None:
            return f"was created with {terms(after)}" if after else "was installed"
        if before.keys() == after.keys():
            return (
                f"had its {listed(f'{name} changed from {before[name]} to {after[name]}' for name in after)}"
            )
        if before and after:
            return f"was changed from {terms(before)} to {terms(after)}"
        return f"gained {terms(after)}" if after else f"lost {terms(before)}"


def terms(values: dict[str, str]) -> str:
    return listed((f"{name}: {value}" for name, value in values.items()), most=8)


class RepeatedEvent(Entry, kw_only=True):
    kind: str = "event"
    series: str  # a checksum of what its repeats have in common
    reason: str
    message: str = ""

    @property
    def key(self) -> str:
        return self.series

    def clause(self, voice: Voice) -> str:
        return f"{self.reason} for {voice.names(self.objects)}"

    def quotation(self, voice: Voice) -> str:
        return voice.quote(self.message)
