"""The timeline, and the comparison of any two snapshots."""

from datetime import datetime, tzinfo
from uuid import UUID
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from apps.clusters.models import Cluster, Snapshot
from apps.incidents.access import with_record
from apps.incidents.following import observation_of
from apps.incidents.forms import MOST_CHOICES, AnnotationForm, snapshot_label
from apps.incidents.models import Annotation, Incident
from apps.incidents.telling import source_of, story_of
from apps.incidents.views.managing import back_to_timeline, form_page
from apps.teams.access import MemberRequest, Rule, access, fetch, submitted
from apps.teams.zones import zone_choices
from vacancy.cluster.quantity import resource_name
from vacancy.postmortem.briefing import worded
from vacancy.postmortem.story import Story
from vacancy.timeline.annotations import annotating
from vacancy.timeline.contrast import contrast
from vacancy.timeline.entry import LANES, MARKS, same_change
from vacancy.timeline.plot import Run, plot, window

PER_PAGE, MOST_PLOTTED, LONGEST_LABEL = 100, 600, 140


@access(Rule.VIEWER)
@require_safe
@with_record
def timeline(request: MemberRequest, incident: Incident) -> HttpResponse:
    zones = dict(zone_choices())
    zone = timezone.get_current_timezone_name()
    story = story_of(incident, ZoneInfo(zone))
    page = Paginator(story.all_rows, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "incident": incident,
        "story": story,
        "page": page,
        "rows": [worded(story, row) for row in page],
        "chart": _chart(story),
        "zones": zones,
        "zone": zone,
    }
    return render(request, "incidents/timeline.html", context)


def _chart(story: Story) -> dict[str, object]:
    zone, lines = story.clock.zone, plot(story.history.points)
    shown = sorted(story.rows, key=lambda row: (not row.mark, row.lane != "people", row.foreign))[
        :MOST_PLOTTED
    ]
    rows = [
        {
            "from": _local(row.when.earliest, zone),
            "to": _local(row.when.at, zone),
            "lane": LANES[row.lane],
            "mark": MARKS.get(row.mark, ""),
            "text": f"{story.clock.cell(row.when)} {row.sentence}"[:LONGEST_LABEL],
        }
        for row in shown
    ]
    end = story.history.recovery.at if story.history.recovery else story.history.points[-1].at
    return {
        "rows": rows,
        "lanes": list(LANES.values()),
        "resource": resource_name(lines.resource),
        "window": [_local(moment, zone) for moment in window(story.history, shown)],
        "impact": [_local(story.start.at, zone), _local(end, zone)],
        **{name: _trace(getattr(lines, name), zone) for name in ("requested", "used", "pending")},
    }


def _local(moment: datetime, zone: tzinfo) -> str:
    """Plotly knows no time zones."""
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def _trace(runs: list[Run], zone: tzinfo) -> dict[str, list[object]]:
    points = [point for run in runs for point in (*run, (run[-1][0], None))]
    return {"x": [_local(at, zone) for at, _ in points], "y": [value for _, value in points]}


@access(Rule.EDITOR)
@with_record
def annotate(request: MemberRequest, incident: Incident, row: str) -> HttpResponse:
    rows = story_of(incident).all_rows
    # A snapshot that arrived while the form was open may have narrowed the row's time.
    alike = (each for each in rows if each.key == row or same_change(each.key, row))
    entry = max(alike, key=lambda each: each.key == row, default=None)
    if entry is None:
        raise Http404
    row, stored = entry.key, {each.row: each for each in incident.annotations.all()}
    keys = annotating(rows, stored)
    own = keys.pop(row)
    shared = bool(own) and all(stored[key].shared for key in own)
    form = AnnotationForm(
        submitted(request), initial={"text": entry.annotation, "hidden": entry.hidden, "shared": shared}
    )
    if not form.is_valid():
        return form_page(
            request,
            incident,
            form,
            "Annotate or hide a row",
            intro=entry.sentence,
            source=source_of(incident, row),
        )
    with transaction.atomic():
        Annotation.objects.update_or_create(incident=incident, row=row, defaults=form.cleaned_data)
        incident.annotations.filter(row__in=set(own).difference([row], *keys.values())).delete()
    incident.touch()
    return back_to_timeline(request, incident)


@access(Rule.VIEWER)
@require_safe
def compare(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch(request, Cluster.objects.all(), pk=cluster_id)
    recent = list(cluster.snapshots.ready()[:MOST_CHOICES])
    if len(recent) < 2:
        return render(request, "incidents/compare.html", {"cluster": cluster})
    pair = [
        _chosen(cluster, request.GET.get(name)) or default
        for name, default in (("from", recent[1]), ("to", recent[0]))
    ]
    before, after = sorted(pair, key=lambda snapshot: snapshot.captured_at)
    found = contrast(observation_of(before, before.report), observation_of(after, after.report))
    context = {
        "cluster": cluster,
        "choices": {snapshot.pk: snapshot_label(snapshot) for snapshot in (*recent, after, before)},
        "before": before,
        "after": after,
        "contrast": found,
        "page": Paginator(found.changes, PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "incidents/compare.html", context)


def _chosen(cluster: Cluster, snapshot_id: str | None) -> Snapshot | None:
    try:
        return cluster.snapshots.ready().get(pk=snapshot_id) if snapshot_id else None
    except (Snapshot.DoesNotExist, ValidationError) as error:
        raise Http404 from error
