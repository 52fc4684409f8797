"""What an autoscaler recorded about a pod: it fills in what a snapshot cannot show, and checks the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.autoscaler.clock import ago
from vacancy.autoscaler.presence import Presence
from vacancy.autoscaler.records import latest, product_of
from vacancy.autoscaler.results import Finding, Outcome, Product, Reason
from vacancy.autoscaler.rows import AT_LIMIT, FAILURE, NO_GROUP, Row
from vacancy.cluster import messages
from vacancy.cluster.events import Event
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed

_PROMISES = ("TriggeredScaleUp", "Nominated")
_REFUSALS = ("NotTriggerScaleUp", "FailedScaleUp", "FailedScheduling")
# A provider's flags and the cloud's answers never reach a snapshot.
_INVISIBLE = ("cluster-limit", "max-nodes", "cloud-error", "no-capacity")
# Either names the same fault, depending on the release and on which plugin came first.
_SAME = {"volume-zone": "volume-affinity", "no-storage": "no-volume", "too-many-pods": "insufficient"}


@dataclass(frozen=True)
class Testimony:
    event: Event | None  # the latest
    current: bool
    stands: bool  # a refusal that is current, or that an autoscaler which still runs has not withdrawn
    promised: set[str]  # the groups and claims that it has ever chosen for these pods

    @staticmethod
    def on(pods: Sequence[Pod], presence: Presence) -> "Testimony":
        events = [
            event
            for pod in pods
            for event in presence.records.about(pod.ref, *_PROMISES, *_REFUSALS)
            # A StatefulSet's pod inherits the events of the last pod of its name.
            if event.involved_object.uid in ("", pod.metadata.uid) or not pod.metadata.uid
        ]
        promises = (messages.parse(event.message) for event in events if event.reason in _PROMISES)
        event = latest(events)
        promised = {reason.subject for message in promises for reason in message.reasons}
        if event is None:
            return Testimony(None, False, False, promised)
        current = not presence.records.stale(event)
        authors = (each for each in presence.controllers.values() if each.product == product_of(event))
        running = any(author.state in ("running", "managed") for author in authors)
        return Testimony(event, current, event.reason in _REFUSALS and (current or running), promised)

    @property
    def product(self) -> Product | None:
        return product_of(self.event) if self.event else None

    @property
    def refuses(self) -> bool:
        return self.event is not None and self.event.reason in _REFUSALS

    @property
    def reasons(self) -> tuple[messages.Reason, ...]:
        return messages.parse(self.event.message).reasons if self.event else ()

    @property
    def skips(self) -> list[messages.Reason]:
        """Reasons for which a group was never tested for fit."""
        return [reason for reason in self.reasons if reason.code in (AT_LIMIT, FAILURE)]

    @property
    def misfits(self) -> list[messages.Reason]:
        return [reason for reason in self.reasons if reason.code not in (AT_LIMIT, FAILURE, "")]

    def settle(self, rows: Sequence[Row]) -> None:
        """Decide the rows, all of this autoscaler, whose node could not be simulated."""
        explained = sum(skip.count or 1 for skip in self.skips) <= sum(bool(row.offer.blocks) for row in rows)
        for row in rows:
            if row.fits is not None or row.ignored:
                continue
            if row.supplier.group.id in self.promised:
                row.fits, row.note = True, "The autoscaler chose it for this pod, so its node fits."
            elif self.stands and self.misfits and explained and not row.offer.blocks:
                words = listed(dict.fromkeys(reason.text[:200] for reason in self.misfits), 3, "or")
                row.fits = False
                row.misfits = [Reason(NO_GROUP, f"The autoscaler tested it and recorded: {words}.")]

    def findings(self, *, everything: bool) -> Iterator[Finding]:
        """What it says stands in the way: of all kinds, or only of those that cannot be computed."""
        if not (self.stands and (everything or self.current)):
            return
        unavailable = [reason for reason in self.reasons if "required offering" in reason.text]
        skips = [skip for skip in self.skips if everything or skip.name in _INVISIBLE]
        for code in (AT_LIMIT, FAILURE):
            if found := [skip for skip in skips if skip.code == code]:
                yield self.finding(code, found)
        if unavailable and not (skips or everything):
            yield self.finding(FAILURE, unavailable)

    def promise(self) -> Finding | None:
        if not self.event or self.refuses or not self.current:
            return None
        summary = f"The autoscaler recorded that a node is coming: {self.event.message[:200].rstrip('.')}."
        evidence = (observe(self.event, "message"),)
        return Finding("autoscaler-scaling-up", summary, evidence, brief="A node is on its way.")

    def finding(self, code: str, reasons: Sequence[messages.Reason]) -> Finding:
        words = listed(dict.fromkeys(reason.text.rstrip(".")[:200] for reason in reasons), 3)
        return Finding(
            code,
            f"The autoscaler recorded why it added no node: {words or 'no node group fits'}.",
            (observe(self.event, "message"),) if self.event else (),
            "inferred" if code == AT_LIMIT else "observed",
            assumption="A new node of that group would take the pod." if code == AT_LIMIT else "",
            brief=_BRIEFS[code],
        )

    def check(self, rows: Sequence[Row], outcome: Outcome, snapshot: Snapshot) -> tuple[bool | None, str]:
        """Whether the record agrees with this autoscaler's rows, and if not, which to trust."""
        if self.event is None or not rows or outcome == "unknown":
            return None, ""
        difference = self._difference(rows, outcome)
        if not difference:
            return True, "The autoscaler's own record agrees."
        written = ago(self.event.last_seen, snapshot)
        if not self.current:
            return False, f"{difference} The record is from {written}, so trust the table."
        return False, (
            f"{difference} The record is from {written}. Unless something has changed since, trust it: "
            "the autoscaler sees settings and cloud state that a snapshot does not."
        )

    def _difference(self, rows: Sequence[Row], outcome: Outcome) -> str:
        hopeful = outcome in ("scaling-up", "would-scale")
        if not self.refuses:
            chosen = [row for row in rows if row.supplier.group.id in self.promised]
            failed_since = outcome == "failing" or (outcome == "at-limit" and chosen)
            return "" if hopeful or failed_since else "The autoscaler chose a node, but none is on its way."
        if hopeful:
            return "The autoscaler refused, but the simulation finds a node that would do."
        computed = {name for row in rows for reason in row.reasons for name in _names(reason.wording)}
        visible = (reason for reason in self.reasons if reason.code and reason.name not in _INVISIBLE)
        unmatched = [reason.text for reason in visible if _SAME.get(reason.name, reason.name) not in computed]
        # Karpenter words one fault in many ways, so only its verdict is compared.
        certain = self.product == "cluster-autoscaler" and all(row.blueprint for row in rows)
        return f"The simulation does not find: {listed(unmatched, 3)}." if unmatched and certain else ""


_BRIEFS = {
    AT_LIMIT: "The autoscaler is at a limit.",
    FAILURE: "The autoscaler cannot launch a node.",
    NO_GROUP: "No node group could take it.",
}


def _names(wording: str) -> set[str]:
    return {_SAME.get(reason.name, reason.name) for reason in messages.parse(wording).reasons}
