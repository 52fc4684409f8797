"""Why one shape of pod is unplaced: its findings, the most telling first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vacancy.causes import held, obstacles, recorded, room, selector, storage, typos
from vacancy.causes.blockers import Blocker, Blockers
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.causes.waste import Waste
from vacancy.cluster.observe import derived
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.volume_binding import NoStorageCapacity, NoVolume, VolumeElsewhere


def explain(subject: Subject, waste: Waste) -> list[Finding]:
    if subject.verdict.held == "deleting":
        return [held.deleting(subject)]
    found = _simulated(subject, waste) or list(storage.awaited(subject))
    if subject.verdict.held == "gated":
        holds = [held.gated(subject)]
    else:
        holds = [] if any(each.code == "claim-unbound" for each in found) else list(held.unattended(subject))
    if not (subject.fully_known or holds):
        found += _only_recorded(subject, found)
    if holds or found:
        return holds + found
    return [held.fits(subject) if subject.fits else held.unexplained(subject)]


def _only_recorded(subject: Subject, found: Sequence[Finding]) -> list[Finding]:
    """What the scheduler saw and the simulation could not. Blockers that it judged unimportant stay out."""
    seen = {each.code for finding in found for each in finding.walk()}
    seen |= {rejection.code for rejection in subject.verdict.rejections} if found else set()
    # The scheduler calls a claim unbound when its class is missing.
    seen |= {"claim-unbound"} if "storage-class-missing" in seen else set()
    return [finding for finding in recorded.from_message(subject) if finding.code not in seen]


def _simulated(subject: Subject, waste: Waste) -> list[Finding]:
    blockers = Blockers(subject)
    found = [storage.refused(subject, refusal) for refusal in blockers.claims[:3]]
    if not subject.cluster.nodes.present.any():
        return found + list(_no_nodes(subject))
    if not subject.scene.sees_all_nodes and subject.recorded:
        return found
    if blockers.dead_ends:
        found += [
            cause for dead_end in blockers.dead_ends[:3] for cause in _dead_end(subject, blockers, dead_end)
        ]
        found += room.not_offered(subject, blockers.shortages)
        found += (slip for each in blockers.shortages for slip in typos.oversized(subject, each.resource))
    elif blockers.on_nodes:
        found += _within_volumes(subject, blockers, obstacles.of(subject, blockers, waste))
    return found if subject.scene.sees_all_nodes else [_assuming_nodes(each) for each in found]


def _assuming_nodes(finding: Finding) -> Finding:
    return replace(finding, basis="inferred", assumption="The nodes that were not collected are no better.")


def _no_nodes(subject: Subject) -> Iterator[Finding]:
    if subject.scene.sees_all_nodes:
        evidence = subject.record or [derived("Node", "count", "0", verb="get")]
        sentence = "The cluster has no nodes."
        yield Finding("insufficient-resource", "", sentence, evidence, brief=sentence, joins=True)


def _dead_end(subject: Subject, blockers: Blockers, dead_end: Blocker) -> Iterator[Finding]:
    rule, scope = dead_end
    volumes = [each for each in blockers.scoping if isinstance(each, VolumeElsewhere)]
    alone = not (subject.cluster.nodes.present & ~rule.nodes).any()
    if isinstance(rule, VolumeElsewhere):
        yield storage.zone(subject, rule, "out of reach of its other volume")
    elif isinstance(rule, NoVolume | NoStorageCapacity):
        yield storage.no_volume(subject, rule)
    elif isinstance(rule, SelectorMismatch):
        unmet = selector.unmet(subject, rule, scope)
        if alone or not volumes:
            yield unmet
        else:
            yield replace(storage.zone(subject, volumes[0], "which its selector rules out"), because=[unmet])


def _within_volumes(subject: Subject, blockers: Blockers, found: list[Finding]) -> list[Finding]:
    """A volume is a cause if it keeps the pod from any node that its selector allows."""
    allowed = subject.cluster.nodes.present
    for rule in blockers.scoping:
        allowed = allowed & ~rule.nodes if isinstance(rule, SelectorMismatch) else allowed
    for rule in blockers.scoping:
        if isinstance(rule, VolumeElsewhere) and (rule.nodes & allowed).any():
            return [replace(storage.zone(subject, rule), because=found)]
    return found
