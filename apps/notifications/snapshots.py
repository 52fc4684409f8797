"""Messages about what a cluster's newest snapshot shows: risks, and nodes that stay full."""

from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter

from apps.clusters.models import Snapshot
from apps.notifications.conditions import condition_of, is_news, tell
from apps.notifications.models import Condition, Topic, Watch
from vacancy.capacity.rollup import fuller_than
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.wording import count, listed
from vacancy.findings.finding import Finding
from vacancy.review.analysis import Analysis

FULL, EASED = 0.9, 0.85
FULL_FOR = timedelta(minutes=30)
RISK_REMEMBERED, RISK_SETTLES = timedelta(days=7), timedelta(days=1)
MOST_LINES, MOST_LISTED = 5, 200


def watch_snapshot(snapshot: Snapshot, analysis: Analysis) -> None:
    if not snapshot.cluster.snapshots.ready().filter(captured_at__gt=snapshot.captured_at).exists():
        _watch_risks(snapshot, analysis)
        _watch_nodes(snapshot, analysis)


def _watch_risks(snapshot: Snapshot, analysis: Analysis) -> None:
    report, content, at = analysis.report, analysis.cluster.snapshot, snapshot.captured_at
    kinds = [name for name, kind in KINDS.items() if kind.plural and content.knows(kind.type)]
    conditions = snapshot.cluster.conditions.filter(topic=Topic.RISK)
    conditions.filter(is_active=False, seen_at__lt=at - RISK_REMEMBERED).delete()
    known = {condition.key: condition for condition in conditions}
    active = {key for key, condition in known.items() if condition.is_active}
    # A risk that has become the cause of a problem has not gone.
    standing = {_key(each) for each in (*report.risks, *report.causes)}
    conditions.filter(key__in=standing & active).update(seen_at=at)
    gone = [known[key] for key in sorted(active - standing) if _has_gone(known[key], at, kinds)]
    for condition in gone:
        condition.is_active = False
    _tell_of_risks(gone, "cleared", at)
    new = {_key(risk): risk for risk in report.risks if _key(risk) not in active and is_news(snapshot)}
    for key, risk in new.items():
        condition = known.setdefault(key, Condition(cluster=snapshot.cluster, topic=Topic.RISK, key=key))
        condition.is_active, condition.is_flapping, condition.seen_at = True, condition.pk is not None, at
        condition.summary, condition.kinds, condition.path = risk.summary, kinds, snapshot.get_absolute_url()
    _tell_of_risks([known[key] for key in new], "appeared", at)


def _key(finding: Finding) -> str:
    return f"{finding.code} {finding.subject}"


def _has_gone(condition: Condition, at: datetime, kinds: list[str]) -> bool:
    may_return = condition.is_flapping and condition.seen_at and at - condition.seen_at < RISK_SETTLES
    return set(condition.kinds) <= set(kinds) and not may_return


def _tell_of_risks(conditions: list[Condition], event: str, at: datetime) -> None:
    """One message for those that the same snapshot first showed, since a new cluster may have hundreds."""
    for _, same in groupby(sorted(conditions, key=attrgetter("path")), attrgetter("path")):
        first, *_ = group = list(same)
        for condition in group:
            condition.save()
        lines = [each.summary or "A risk from a deleted snapshot." for each in group[:MOST_LINES]]
        lines += [f"And {len(group) - MOST_LINES:,} more."] if len(group) > MOST_LINES else []
        lines[:0] = [] if first.is_active else ["No longer true:"]
        risks = [
            {"id": each.name, "code": each.key.partition(" ")[0], "summary": each.summary} for each in group
        ]
        headline = f"{count(len(group), 'risk')} {event}"
        tell(first, event, at, headline, "\n".join(lines), {"id": None, "risks": risks[:MOST_LISTED]})


def _watch_nodes(snapshot: Snapshot, analysis: Analysis) -> None:
    """It is one condition for the cluster, since an autoscaler replaces well-packed nodes all day."""
    totals, at = analysis.report.cluster, snapshot.captured_at
    if not totals.nodes or not totals.pods or totals.partial:
        return
    watch, _ = Watch.objects.get_or_create(cluster_id=snapshot.cluster_id)
    now, full = int(at.timestamp()), fuller_than(analysis.cluster, FULL)
    watch.full_nodes = {name: watch.full_nodes.get(name) or now for name in full}
    watch.save()
    due = sorted(name for name, since in watch.full_nodes.items() if now - since >= FULL_FOR.total_seconds())
    condition = condition_of(snapshot.cluster, Topic.FULL_NODE)
    if due and not condition.is_active and is_news(snapshot):
        condition.is_active, condition.seen_at, condition.path = True, at, snapshot.get_absolute_url()
        headline = f"{count(len(due), 'node stays', 'nodes stay')} over {FULL:.0%} requested"
        text = f"CPU or memory has been that full for {FULL_FOR.seconds // 60} minutes on {listed(due)}."
        tell(condition, "started", at, headline, text)
    elif condition.is_active and fuller_than(analysis.cluster, EASED):
        condition.seen_at = at
        condition.save()
    elif condition.is_active and condition.seen_at and at - condition.seen_at >= FULL_FOR:
        condition.is_active, condition.path = False, snapshot.get_absolute_url()
        tell(condition, "ended", at, "the nodes have room again", f"None is over {EASED:.0%} requested.")
