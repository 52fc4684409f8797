"""Gangs: pods that start together or not at all. Each cause's subject is the pod group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from vacancy.causes import rules
from vacancy.causes.affected import AffectedWorkloads
from vacancy.causes.gang import Gang
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import cannot, capital, excerpt, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.gangs import CoschedulingPodGroup, NativePodGroup, VolcanoPodGroup, group_ref
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import owner_chain
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import amounts, describe, figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding

NOT_MODELLED = {
    VolcanoPodGroup.qualified_kind: "Volcano's queue shares, job order, preemption, reclaim, minimums by "
    "task and network topology are not simulated.",
    CoschedulingPodGroup.qualified_kind: "Coscheduling's minResources check, time-out, back-off and "
    "preemption are not simulated.",
    NativePodGroup.qualified_kind: "A pod group's topology constraint, shared device claims, parent group "
    "and preemption are not simulated.",
}


@dataclass(frozen=True)
class GangCause(Cause):
    role = Role.BLOCKER
    nodes_help = False
    shared = True
    rank = 16
    advice = (Advice("fit-gang {subject}", "Keep room for the whole of {subject}, or queue it", "pods-run"),)
    lesson = "A gang starts whole or not at all, so room for most of it is no room."

    def summary(self, voice: Voice) -> str:
        return self.brief(voice)

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def gang(self, voice: Voice) -> str:
        return f"gang {self.subject.name}" if voice.shows(self.subject) else "its gang"


@dataclass(frozen=True)
class GangLacksRoom(GangCause):
    resource: str
    requested: int
    free: int
    members: int  # that must be placed together; 0 if it has no pods yet
    placeable: int
    exact: bool  # every pod was collected

    code = "gang-lacks-room"
    nodes_help = True
    label = "a gang that does not fit as a whole"

    @property
    def resources(self) -> tuple[str, ...]:
        return (self.resource,)

    def summary(self, voice: Voice) -> str:
        fit = f"{self.placeable:,} of the {count(self.members, 'pod')} that must start together"
        detail = f"There {voice.be()} room for {fit}, so none {voice.pick('starts', 'started')}."
        podless = f"Its pods {voice.be(2)} not created until Volcano admits it."
        return f"{self.brief(voice)} {detail if self.members else podless}"

    def clause(self, voice: Voice) -> str:
        needs = f"{self.gang(voice)} {need(voice)} {describe(self.resource, self.requested)} at once"
        free = f"{'at most ' * (not self.exact)}{figure(self.resource, self.free)} {voice.be(self.free)} free"
        return (
            f"{needs}, and {free}"
            if self.free < self.requested
            else f"{needs}; {free}, but not where its pods fit"
        )


@dataclass(frozen=True)
class GangMemberBlocked(GangCause):
    code = "gang-member-blocked"
    rank = 60
    label = "a member of their gang that no node may take"

    def clause(self, voice: Voice) -> str:
        return f"{self.gang(voice)} {cannot(voice)} start, as no node suits some of its pods"


@dataclass(frozen=True)
class GangIncomplete(GangCause):
    minimum: int
    members: int

    code = "gang-incomplete"
    by_design = True
    patience = timedelta(minutes=2)
    label = "a gang that lacks members"
    advice = (
        Advice("complete-gang {subject}", "Make the minimum of {subject} follow its replicas", "pods-run"),
    )

    def clause(self, voice: Voice) -> str:
        needs = f"{self.gang(voice)} {need(voice)} {count(self.minimum, 'pod')}"
        return f"{needs} to start, and {voice.have()} {self.members:,}"


@dataclass(frozen=True)
class GangHeld(GangCause):
    """Nothing that is simulated stands in its way."""

    members: int  # that fit together; 0 if that is unknown
    message: str  # its scheduler's

    code = "gang-held"
    label = "their gang's scheduler"
    advice = (Advice("inspect-gang {subject}", "Find what kept {subject} from starting", "pods-run"),)

    def summary(self, voice: Voice) -> str:
        said = voice.quote(self.message, f" Its scheduler {voice.pick('says', 'said')}: ")
        return f"{self.brief(voice)} {NOT_MODELLED[self.subject.qualified_kind]}{said}"

    def clause(self, voice: Voice) -> str:
        if not self.members:
            return f"{self.gang(voice)} {voice.have()} not started, and the input does not show why"
        room = f"{voice.have()} room for its {count(self.members, 'pod')}"
        return f"{self.gang(voice)} {room}, but its scheduler {voice.have()} not started it"


@dataclass(frozen=True)
class GangQueueClosed(GangCause):
    queue: ObjectRef
    state: str

    code = "gang-queue-closed"
    label = "a closed queue"
    advice = (Advice("open-queue {subject}", "Alert on gangs that wait in a closed queue"),)
    lesson = ""

    def clause(self, voice: Voice) -> str:
        return f"{self.gang(voice)} {voice.be()} in queue {self.queue.name}, which {voice.be()} {self.state}"


@dataclass(frozen=True)
class GangAboveCapability(GangCause):
    queue: ObjectRef
    resource: str
    requested: int
    capability: int

    code = "gang-queue-too-small"
    label = "a request above their queue's capability"

    def clause(self, voice: Voice) -> str:
        needs = f"{self.gang(voice)} {need(voice)} {describe(self.resource, self.requested)} at once"
        return f"{needs}, and queue {self.queue.name} {self._limit(voice)}"

    def _limit(self, voice: Voice) -> str:
        return f"{voice.pick('allows', 'allowed')} {figure(self.resource, self.capability)} in all"


@dataclass(frozen=True)
class GangAwaitsQueue(GangAboveCapability):
    allocated: int

    code = "gang-queued"
    by_design = True
    patience = timedelta(hours=24)
    label = "their turn in a queue"

    def _limit(self, voice: Voice) -> str:
        used, most = (figure(self.resource, each) for each in (self.allocated, self.capability))
        return f"{voice.have()} {used} of its {most} in use"


@rules.held
def _in_gang(pending: PendingPod, blockers: Sequence[Finding]) -> Iterator[Finding]:
    if pending.verdict.held == "gated" or (ref := group_ref(pending.pod)) is None:
        return
    gang = Gang.of(ref, pending.state)
    finding = pending.cluster.remember(("gang's finding", ref), lambda: _finding(gang, pending.record))
    fits_alone = bool(pending.verdict.feasible.any())
    # A pod that no node would take alone is better explained by its own blockers.
    if finding and (fits_alone or not isinstance(finding.cause, GangHeld)):
        yield finding


def note_podless(workloads: AffectedWorkloads) -> None:
    """Volcano creates a job's pods only once its group has left the Pending phase."""
    snapshot = workloads.state.snapshot
    for group in snapshot.all(VolcanoPodGroup):
        if group.status.phase != "Pending" or group.terminating or not snapshot.knows(Pod, group.namespace):
            continue
        gang = Gang.of(group.ref, workloads.state)
        conditions = enumerate(group.status.conditions)
        record = [observe(group, "status.conditions", at, "message") for at, c in conditions if c.message]
        if not (gang.waiting or gang.started) and (finding := _finding(gang, record[-1:])):
            affected = workloads[[group.ref, *owner_chain(group, snapshot)][-1]]
            affected.add([finding], [group.metadata.creation_timestamp])
            affected.falls_short(group.minimum, "uncreated")


def _finding(gang: Gang, record: list[Evidence]) -> Finding | None:
    cause = next(_in_queue(gang), None) or _together(gang, excerpt(record[0].value) if record else "")
    if cause is None:
        return None
    evidence = [
        derived(gang.ref, "pods that must start together", str(gang.minimum or "unknown"), "inferred")
    ]
    if not isinstance(cause, GangLacksRoom):
        return Finding.of(cause, evidence + record, "inferred")
    assumption = (
        f"Its scheduler filters nodes as the default one does. {NOT_MODELLED[gang.ref.qualified_kind]}"
    )
    return Finding.of(cause, evidence + record, "simulated", assumption=assumption)


def _in_queue(gang: Gang) -> Iterator[GangCause]:
    if (queue := gang.queue) is None:
        return
    if queue.status.state in ("Closed", "Closing"):
        yield GangQueueClosed(gang.ref, queue.ref, queue.status.state)
    allocated = amounts(queue.status.allocated)
    limits = [
        (name, gang.requests[name], most) for name, most in amounts(queue.spec.capability).items() if most
    ]
    yield from (GangAboveCapability(gang.ref, queue.ref, *each) for each in limits if each[1] > each[2])
    for name, asked, most in limits:
        if asked and asked + allocated.get(name, 0) > most:
            yield GangAwaitsQueue(gang.ref, queue.ref, name, asked, most, allocated[name])


def _together(gang: Gang, message: str) -> GangCause | None:
    state, needed = gang.state, gang.needed
    if gang.minimum is not None and gang.waiting and (gang.minimum < 2 or not needed):
        return None
    if gang.minimum is None or not (state.sees_all_nodes and state.snapshot.knows(Pod, gang.ref.namespace)):
        return GangHeld(gang.ref, 0, message)
    if 0 < len(gang.waiting) < needed:
        return GangIncomplete(gang.ref, gang.minimum, gang.started + len(gang.waiting))
    if gang.waiting and gang.placeable >= needed:
        return GangHeld(gang.ref, needed if state.sees_all_pods else 0, message)
    if gang.shut_out:
        return GangMemberBlocked(gang.ref)
    name = gang.scarcest
    if not name or (not gang.waiting and gang.requests[name] <= gang.free(name)):
        return GangHeld(gang.ref, 0, message)
    members, placeable = (needed, gang.placeable) if gang.waiting else (0, 0)
    figures = (gang.requests[name], gang.free(name), members, placeable)
    return GangLacksRoom(gang.ref, name, *figures, state.sees_all_pods)
