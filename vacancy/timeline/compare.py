"""The differences between two snapshots, each dated as closely as the data allows."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.cluster.quantity import Amounts, describe
from vacancy.cluster.wording import count, listed
from vacancy.timeline.compare_nodes import node_changes
from vacancy.timeline.digest import Setting, Template, WorkloadState, kind_of, namespace_of
from vacancy.timeline.digesting import GROUP
from vacancy.timeline.entry import Entry, When, stamp
from vacancy.timeline.interval import Interval

_AUTOSCALER_NOUNS = {
    GROUP: "node group",
    "NodePool": "NodePool",
    "IamRole": "IAM role",
    "CustomResourceDefinition": "the CRD",
}
_SCALING = ("ScalingReplicaSet", "SuccessfulRescale")


def compare(interval: Interval) -> list[Entry]:
    return [*node_changes(interval), *_setting_changes(interval), *_workload_changes(interval)]


def _workload_changes(interval: Interval) -> Iterator[Entry]:
    before, after = interval.before.workloads, interval.after.workloads
    for ref, new in after.items():
        old = before.get(ref)
        for entry in _workload_edits(ref, old, new, interval):
            entry.objects, entry.growth = [ref], new.size - (old.size if old else 0)
            yield entry
    for ref, old in before.items():
        if ref not in after and old.templates and interval.after.would_list(ref):
            text = f"{short_name(ref)} {'ended' if kind_of(ref) == 'Job' else 'was deleted'}"
            facts = [interval.departure(ref)]
            yield Entry(
                when=interval.when(),
                kind="deleted",
                text=text,
                objects=[ref],
                evidence=facts,
                growth=-old.size,
            )


def _workload_edits(
    ref: str, old: WorkloadState | None, new: WorkloadState, interval: Interval
) -> Iterator[Entry]:
    if old is None:
        if new.templates and interval.is_new(ref, new):
            text = f"{short_name(ref)} was deployed with {count(new.wanted, 'replica')}"
            facts = [interval.arrival(ref, new), Evidence(ref, "replicas wanted", str(new.wanted))]
            yield Entry(when=interval.when(new.created), kind="created", text=text, evidence=facts)
    elif old.templates and new.templates:
        rollouts = list(_rollouts(ref, old.templates, new.templates, interval))
        yield from rollouts
        if old.wanted != new.wanted and kind_of(ref) in ("Deployment", "StatefulSet"):
            # A rollout scales ReplicaSets too, so then the events do not tell which was which.
            yield _scaling(
                ref,
                old,
                new,
                interval.when(None if rollouts else interval.announced(ref, _SCALING)),
                interval,
            )


def _scaling(ref: str, old: WorkloadState, new: WorkloadState, when: When, interval: Interval) -> Entry:
    return Entry(
        when=when,
        kind="scaled-up" if new.wanted > old.wanted else "scaled-down",
        text=f"{short_name(ref)} was scaled from {old.wanted:,} to {count(new.wanted, 'replica')}",
        evidence=[interval.change(ref, "spec.replicas", old.wanted, new.wanted)],
    )


def _rollouts(ref: str, before: list[Template], after: list[Template], interval: Interval) -> Iterator[Entry]:
    newer = [template for template in after[:-1] if template.revision > before[-1].revision]
    for old, new in pairwise([before[-1], *newer, after[-1]]):
        edits = _template_edits(old, new)
        if not edits and new.revision <= old.revision:
            continue
        # A rollback gives an old ReplicaSet the next revision number.
        restored = next((t for t in before[:-1] if t.created and t.created == new.created), None)
        name, dated = short_name(ref), interval.holds(new.created)
        text = f"revision {new.revision} of {name} was released" if new.revision else f"{name} was updated"
        yield Entry(
            when=interval.when(new.created if dated else interval.announced(ref, _SCALING)),
            kind="rollout",
            text=f"{name} was rolled back to revision {restored.revision}" if restored else text,
            detail=edits,
            evidence=[_template_fact(ref, template) for template in (old, new)],
        )


def _template_edits(old: Template, new: Template) -> str:
    edits = [_request_edit(old.requests, new.requests)] if old.requests != new.requests else []
    for name in sorted(old.rules | new.rules):
        if old.rules.get(name) != new.rules.get(name):
            verb = "added" if name not in old.rules else "changed" if name in new.rules else "dropped"
            edits.append(f"{verb} the {name}")
    images = [image.rpartition("/")[2] for image in new.images if image not in old.images]
    moved = f"moved to the image {images[0]}" if len(images) == 1 else f"changed {len(images)} images"
    said = [f"It {listed(edits)}."] if edits else []
    return " ".join([*said, *([f"It {'also ' * bool(edits)}{moved}."] if images else [])])


def _request_edit(old: Amounts, new: Amounts) -> str:
    if not new:
        return f"removed the pods' requests ({sizes(old)})"
    if not old:
        return f"gave each pod requests of {sizes(new)}"
    changed = [name for name in sorted(old | new) if old.get(name) != new.get(name)]
    was, now = (sizes({name: side.get(name, 0) for name in changed}) for side in (old, new))
    return f"changed each pod's requests from {was} to {now}"


def sizes(requests: Amounts) -> str:
    return listed(describe(name, value) for name, value in sorted(requests.items()))


def _template_fact(ref: str, template: Template) -> Evidence:
    parts = [
        f"requests {sizes(template.requests) or 'nothing'}",
        f"runs {listed(template.images)}",
        *([f"created {stamp(template.created)}"] if template.created else []),
    ]
    return Evidence(
        ref, f"revision {template.revision}" if template.revision else "template", "; ".join(parts)
    )


def _setting_changes(interval: Interval) -> Iterator[Entry]:
    before, after = interval.before.settings, interval.after.settings
    for ref, new in after.items():
        if ref not in before and interval.is_new(ref, new):
            said = f"was created with {new.value}" if new.value else "was installed"
            yield _setting(ref, said, interval.when(new.created), interval.arrival(ref, new))
        elif ref in before and before[ref].value != new.value:
            yield _edited_setting(ref, before[ref], new, interval)
    for ref in before:
        if ref not in after and interval.after.would_list(ref):
            yield _setting(ref, "was deleted", interval.when(), interval.departure(ref))


def _edited_setting(ref: str, old: Setting, new: Setting, interval: Interval) -> Entry:
    was, now = old.value.split("; "), new.value.split("; ")
    gone, added = (
        listed(part for part in one if part not in other) for one, other in ((was, now), (now, was))
    )
    said = (
        f"was changed from {gone} to {_beyond(gone, added)}"
        if gone and added
        else f"gained {added}"
        if added
        else f"lost {gone}"
    )
    return _setting(ref, said, interval.when(), interval.change(ref, "setting", old.value, new.value))


def _beyond(old: str, new: str) -> str:
    """`new` without the opening words that `old` has just said."""
    shared = takewhile(
        lambda pair: pair[0] == pair[1] and pair[0].isalpha(), zip(old.split(), new.split(), strict=False)
    )
    return " ".join(new.split()[len(list(shared)) :]) or new


def _setting(ref: str, said: str, when: When, fact: Evidence) -> Entry:
    kind, place = kind_of(ref), f" in {namespace_of(ref)}" if namespace_of(ref) else ""
    return Entry(
        when=when,
        kind="setting",
        lane="autoscaler" if kind in _AUTOSCALER_NOUNS else "workloads",
        text=f"{_AUTOSCALER_NOUNS.get(kind, kind)} {short_name(ref)}{place} {said}",
        objects=[ref],
        evidence=[fact],
    )
