"""The differences between two snapshots, each dated as closely as the data allows."""

from collections.abc import Iterator
from itertools import pairwise

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import listed
from vacancy.timeline.changes import (
    AUTOSCALER_KINDS,
    Deleted,
    Deployed,
    NewRevision,
    NodeChange,
    Scaled,
    SettingChange,
    sizes,
    terms,
)
from vacancy.timeline.compare_nodes import node_changes
from vacancy.timeline.digest import SettingState, TemplateState, WorkloadState
from vacancy.timeline.entry import Lane, When, stamp
from vacancy.timeline.interval import Interval

WorkloadEdit = Deployed | Deleted | Scaled | NewRevision
Difference = NodeChange | SettingChange | WorkloadEdit

_SCALING = ("ScalingReplicaSet", "SuccessfulRescale")


def compare(interval: Interval) -> list[Difference]:
    return [*node_changes(interval), *_setting_changes(interval), *_workload_changes(interval)]


def _workload_changes(interval: Interval) -> Iterator[WorkloadEdit]:
    before, after = interval.before.workloads, interval.after.workloads
    for ref, new in after.items():
        old = before.get(ref)
        for entry in _workload_edits(ref, old, new, interval):
            entry.objects, entry.growth = [ref], new.size - (old.size if old else 0)
            yield entry
    for ref, old in before.items():
        if ref not in after and old.templates and interval.after.would_list(ref):
            facts = [interval.departure(ref)]
            yield Deleted(when=interval.when(), objects=[ref], evidence=facts, growth=-old.size)


def _workload_edits(
    ref: ObjectRef, old: WorkloadState | None, new: WorkloadState, interval: Interval
) -> Iterator[WorkloadEdit]:
    if old is None:
        if new.templates and interval.is_new(ref, new):
            facts = [interval.arrival(ref, new), Evidence(ref, "replicas wanted", str(new.wanted))]
            yield Deployed(when=interval.when(new.created), replicas=new.wanted, evidence=facts)
    elif old.templates and new.templates:
        rollouts = list(_rollouts(ref, old.templates, new.templates, interval))
        yield from rollouts
        if old.wanted != new.wanted and ref.kind in ("Deployment", "Rollout", "StatefulSet"):
            # A rollout scales ReplicaSets too, so then the events do not tell which was which.
            when = interval.when(None if rollouts else interval.announced(ref, _SCALING))
            yield _scaling(ref, old.wanted, new.wanted, when, interval)


def _scaling(ref: ObjectRef, old: int, new: int, when: When, interval: Interval) -> Scaled:
    events = (each for each in interval.events(ref, ("SuccessfulRescale",)) if interval.holds(each.last))
    told = next((each for each in events if each.message.startswith(f"New size: {new};")), None)
    rescale, scaler = (told.message, told.scaler) if told else (None, None)
    facts = [interval.change(ref, "spec.replicas", old, new)]
    facts += [Evidence(ref, "SuccessfulRescale event", rescale)] if rescale else []
    kind = "scaled-up" if new > old else "scaled-down"
    return Scaled(when=when, kind=kind, before=old, after=new, rescale=rescale, scaler=scaler, evidence=facts)


def _rollouts(
    ref: ObjectRef, before: list[TemplateState], after: list[TemplateState], interval: Interval
) -> Iterator[NewRevision]:
    newer = [template for template in after[:-1] if template.revision > before[-1].revision]
    for old, new in pairwise([before[-1], *newer, after[-1]]):
        rollout = NewRevision(when=interval.when(), before=old, after=new)
        if new.revision > old.revision or rollout.edits or rollout.new_images:
            dated = interval.holds(new.created)
            rollout.when = interval.when(new.created if dated else interval.announced(ref, _SCALING))
            # A rollback gives an old ReplicaSet the next revision number.
            restored = (each for each in before[:-1] if each.created and each.created == new.created)
            rollout.restored = next((each.revision for each in restored), None)
            rollout.evidence = [_template_fact(ref, template) for template in (old, new)]
            yield rollout


def _template_fact(ref: ObjectRef, template: TemplateState) -> Evidence:
    parts = [
        f"requests {sizes(template.requests) or 'nothing'}",
        f"runs {listed(template.images)}",
        *([f"created {stamp(template.created)}"] if template.created else []),
    ]
    return Evidence(
        ref, f"revision {template.revision}" if template.revision else "template", "; ".join(parts)
    )


def _setting_changes(interval: Interval) -> Iterator[SettingChange]:
    before, after = interval.before.settings, interval.after.settings
    for ref, new in after.items():
        if ref in before:
            yield from _edited_setting(ref, before[ref], new, interval)
        elif interval.is_new(ref, new):
            yield _setting(ref, None, new.terms or {}, interval.when(new.created), interval.arrival(ref, new))
    for ref in before:
        if ref not in after and interval.after.would_list(ref):
            yield _setting(ref, {}, None, interval.when(), interval.departure(ref))


def _edited_setting(
    ref: ObjectRef, old: SettingState, new: SettingState, interval: Interval
) -> Iterator[SettingChange]:
    if old.terms is not None and new.terms is not None and old.terms != new.terms:
        was, now = (
            {name: value for name, value in one.items() if other.get(name) != value}
            for one, other in ((old.terms, new.terms), (new.terms, old.terms))
        )
        fact = interval.change(ref, "setting", terms(was) or "unset", terms(now) or "unset")
        yield _setting(ref, was, now, interval.when(), fact)


def _setting(
    ref: ObjectRef, was: dict[str, str] | None, now: dict[str, str] | None, when: When, fact: Evidence
) -> SettingChange:
    lane: Lane = "autoscaler" if ref.kind in AUTOSCALER_KINDS else "workloads"
    return SettingChange(when=when, lane=lane, objects=[ref], before=was, after=now, evidence=[fact])
