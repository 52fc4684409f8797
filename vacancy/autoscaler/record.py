"""What an autoscaler recorded about a pod: it fills in what a snapshot cannot show, and checks the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vacancy.autoscaler import causes
from vacancy.autoscaler.causes import AtLimit, GroupReason, LaunchFailure, NoMatch
from vacancy.autoscaler.clock import ago
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.events import when
from vacancy.autoscaler.interface import Autoscaler
from vacancy.autoscaler.results import Outcome
from vacancy.autoscaler.verdicts import GroupVerdict
from vacancy.cluster import messages
from vacancy.cluster.events import Event
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.wording import listed
from vacancy.findings.finding import Finding

_PROMISES = ("TriggeredScaleUp", "Nominated")
_REFUSALS = ("NotTriggerScaleUp", "FailedScaleUp", "FailedScheduling")
_SKIPS = (AtLimit.code, LaunchFailure.code)
# A provider's flags and the cloud's answers never reach a snapshot.
_INVISIBLE = ("cluster-limit", "max-nodes", "cloud-error", "no-capacity")
# Either names the same fault, depending on the release and on which plugin came first.
_SAME = {"volume-zone": "volume-affinity", "no-storage": "no-volume", "too-many-pods": "insufficient"}


@dataclass(frozen=True)
class PodRecord:
    author: Autoscaler
    event: Event  # the latest
    current: bool
    stands: bool  # a refusal that is current, or that an autoscaler which still runs has not withdrawn
    promised: set[str]  # the groups and claims that it has ever chosen for these pods

    @staticmethod
    def of(pods: Sequence[Pod], autoscalers: Autoscalers) -> "PodRecord | None":
        written = [
            (event, author)
            for author in autoscalers.active
            for pod in pods
            for event in author.presence.events.about(pod.ref, *_PROMISES, *_REFUSALS)
            if not event.predates(pod)
        ]
        if not written:
            return None
        event, author = max(written, key=lambda each: when(each[0]))
        promises = (messages.parse(each.message) for each, _ in written if each.reason in _PROMISES)
        promised = {reason.subject for message in promises for reason in message.reasons}
        current = not author.presence.events.stale(event)
        own = (each for each in autoscalers.controllers.values() if autoscalers.provider(each) is author)
        running = any(controller.state in ("running", "managed") for controller in own)
        return PodRecord(author, event, current, event.reason in _REFUSALS and (current or running), promised)

    @property
    def refuses(self) -> bool:
        return self.event.reason in _REFUSALS

    @property
    def reasons(self) -> tuple[messages.Reason, ...]:
        return messages.parse(self.event.message).reasons

    @property
    def skips(self) -> list[messages.Reason]:
        """Reasons for which a group was never tested for fit."""
        return [reason for reason in self.reasons if reason.code in _SKIPS]

    @property
    def misfits(self) -> list[messages.Reason]:
        return [reason for reason in self.reasons if reason.code not in (*_SKIPS, "")]

    def settle(self, rows: Sequence[GroupVerdict]) -> None:
        """Decide the rows, all of this autoscaler, whose node could not be simulated."""
        explained = sum(skip.count or 1 for skip in self.skips) <= sum(bool(row.offer.blocks) for row in rows)
        for row in (row for row in rows if row.offer.fits is None and not row.ignored):
            if row.group.summary.id in self.promised:
                note = "The autoscaler chose it for this pod, so its node fits."
                row.offer = replace(row.offer, fits=True, templates=(), misfits=(), note=note)
            elif self.stands and self.misfits and explained and not row.offer.blocks:
                words = listed(dict.fromkeys(reason.text[:200] for reason in self.misfits), 3, "or")
                tested = GroupReason(NoMatch.code, f"The autoscaler tested it and recorded: {words}.")
                row.offer = replace(row.offer, fits=False, misfits=[tested])

    def obstacles(self, *, everything: bool) -> Iterator[Finding]:
        """What it says stands in the way: of all kinds, or only of those that cannot be computed."""
        if not (self.stands and (everything or self.current)):
            return
        skips = [skip for skip in self.skips if everything or skip.name in _INVISIBLE]
        if limits := [skip for skip in skips if skip.code == AtLimit.code]:
            assumption = "A new node of that group would take the pod."
            yield self.finding(causes.ReportedLimit, limits).assuming(assumption)
        if failures := [skip for skip in skips if skip.code == LaunchFailure.code]:
            yield self.finding(causes.ReportedFailure, failures)

    def sold_out(self) -> Iterator[Finding]:
        if self.stands and self.current and (said := list(filter(self.author.lacks_capacity, self.reasons))):
            assumption = "The offering that it lacks is one that the cloud usually sells."
            yield self.finding(causes.ReportedFailure, said).assuming(assumption)

    def promise(self) -> Finding | None:
        if self.refuses or not self.current:
            return None
        cause = causes.ReportedScaleUp(CLUSTER, (self.event.message[:300],))
        return Finding.of(cause, [observe(self.event, "message")])

    def finding(self, kind: type[causes.Reported], reasons: Sequence[messages.Reason]) -> Finding:
        said = tuple(dict.fromkeys(reason.text[:200] for reason in reasons))
        return Finding.of(kind(CLUSTER, said), [observe(self.event, "message")])

    def check(self, rows: Sequence[GroupVerdict], outcome: Outcome) -> tuple[bool | None, str]:
        """Whether the record agrees with this autoscaler's rows, and if not, which to trust."""
        if not rows or outcome == "unknown":
            return None, ""
        difference = self._difference(rows, outcome)
        if not difference:
            return True, "The autoscaler's own record agrees."
        written = ago(self.event.last_seen, self.author.snapshot)
        if not self.current:
            return False, f"{difference} The record is from {written}, so trust the table."
        return False, (
            f"{difference} The record is from {written}. Unless something has changed since, trust it: "
            "the autoscaler sees settings and cloud state that a snapshot does not."
        )

    def _difference(self, rows: Sequence[GroupVerdict], outcome: Outcome) -> str:
        hopeful = outcome in ("scaling-up", "would-scale")
        if not self.refuses:
            chosen = [row for row in rows if row.group.summary.id in self.promised]
            failed_since = outcome == "failing" or (outcome == "at-limit" and chosen)
            return "" if hopeful or failed_since else "The autoscaler chose a node, but none is on its way."
        if any(row.outcome in ("scaling-up", "would-scale") for row in rows) and hopeful:
            return "The autoscaler refused, but the simulation finds a node that would do."
        computed = {name for row in rows for reason in row.reasons for name in _names(reason.wording)}
        visible = (reason for reason in self.reasons if reason.code and reason.name not in _INVISIBLE)
        unmatched = [reason.text for reason in visible if _SAME.get(reason.name, reason.name) not in computed]
        certain = self.author.records_every_reason and all(row.template for row in rows)
        return f"The simulation does not find: {listed(unmatched, 3)}." if unmatched and certain else ""


def _names(wording: str) -> set[str]:
    return {_SAME.get(reason.name, reason.name) for reason in messages.parse(wording).reasons}
