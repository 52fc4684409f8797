"""One row of the table: what a group's new node would make of a pod."""

from dataclasses import dataclass, field

from vacancy.autoscaler.bench import Trial
from vacancy.autoscaler.results import Finding, Outcome, Reason
from vacancy.autoscaler.supply import Blueprint, Offer, Supplier, distinct
from vacancy.cluster.wording import listed

AT_LIMIT, FAILURE, NO_GROUP = (
    "autoscaler-at-limit",
    "autoscaler-cloud-failure",
    "autoscaler-no-matching-group",
)


@dataclass
class Row:
    supplier: Supplier
    offer: Offer
    fits: bool | None = None
    blueprint: Blueprint | None = None
    misfits: list[Reason] = field(default_factory=list)
    note: str = ""
    ignored: bool = False
    unproven: bool = False  # it fits only as far as the input shows
    arriving: int = 0

    @property
    def name(self) -> str:
        return self.supplier.group.name

    @property
    def controller(self) -> str:
        return self.supplier.group.controller

    @property
    def reasons(self) -> list[Reason]:
        return [*(block.reason for block in self.offer.blocks), *self.misfits]

    def findings(self, *codes: str) -> list[Finding]:
        return [block.finding for block in self.offer.blocks if block.finding.code in codes]

    @property
    def outcome(self) -> Outcome:
        if self.ignored:
            return "not-considered"
        if self.arriving:
            return "scaling-up"
        if self.fits is False or self.findings(NO_GROUP):
            return "no-fit"
        if self.fits and self.offer.blocks:
            return "failing" if self.findings(FAILURE) else "at-limit"
        return "would-scale" if self.fits and self.supplier.limits_known and not self.unproven else "unknown"


def judged(supplier: Supplier, offer: Offer, trial: Trial) -> Row:
    if why := supplier.ignores(trial.verdict.pod):
        return Row(supplier, Offer(), note=why, ignored=True)
    fitting = [] if offer.conflicts else [each for each in offer.blueprints if trial.fits(each)]
    if not fitting:
        return _misfit(supplier, offer, trial)
    unproven = bool(trial.verdict.unknowns)
    notes = (
        supplier.caveat(fitting, offer.blueprints),
        "Some of the pod's rules could not be checked." if unproven else "",
        "" if supplier.limits_known else "Whether it may grow is not in the snapshot.",
    )
    return Row(supplier, offer, True, fitting[0], note=" ".join(filter(None, notes)), unproven=unproven)


def _misfit(supplier: Supplier, offer: Offer, trial: Trial) -> Row:
    found = {each: trial.reasons(each) for each in offer.blueprints}
    nearest = min(found, key=lambda each: len(found[each]), default=None)
    # The conflicts already say, and more exactly, why the selector is not met.
    simulated = [
        r for r in (found[nearest] if nearest else ()) if not (offer.conflicts and r.code == "node-selector")
    ]
    taints = [reason for reason in simulated if reason.code == "untolerated-taint"]
    misfits = list(dict.fromkeys([*taints, *offer.conflicts, *simulated]))
    # No instance type or zone that the snapshot cannot see would get round a taint.
    doubt = "" if taints else offer.doubt
    zones = distinct(each.node.zone for each in offer.blueprints)
    tried = f"Tried in {listed(zones)}." if len(zones) > 1 and {r.code for r in misfits} & _ZONAL else ""
    note = " ".join(filter(None, (doubt or offer.note, tried)))
    return Row(supplier, offer, None if doubt else False, nearest, misfits, note)


_ZONAL = frozenset({"volume-zone", "claim-unbound", "topology-spread", "pod-affinity", "pod-anti-affinity"})
