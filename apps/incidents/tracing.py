"""Keeping a cluster's incidents equal to its episodes, whichever snapshot arrives, moves or goes.

Each snapshot stores the episodes as they stood after it. A new one therefore costs one step, and a late one
replays the series only until the episodes are as they were. All of this runs with the cluster locked.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from apps.clusters.models import Cluster
from apps.incidents.episodes import RELAPSES_FOR, Episode, advance, relapse_window, signature
from apps.incidents.following import catch_up_soon, rebuild_soon
from apps.incidents.models import Incident
from vacancy.cluster import serial
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import listed


class Replay(NamedTuple):
    episodes: dict[str, Episode]  # each as it was last
    after: datetime | None
    before: datetime | None  # from here on nothing changed
    unchanged: set[str]  # the episodes that go on past that point


def retrace(cluster: Cluster, moment: datetime) -> None:
    """Call it when the series has changed at this time."""
    replay = _replay(cluster, moment)
    spare = list(_incidents_within(cluster, replay))
    changed = [each for each in replay.episodes.values() if each.id not in replay.unchanged]
    for episode in sorted(changed, key=lambda each: each.first):
        own = [incident for incident in spare if _belongs(incident, episode)]
        own = _with_adoption(own, episode, [each for each in spare if not _has_episode(each, replay)])
        own = own or _relapsing(cluster, episode, replay)
        spare = [incident for incident in spare if incident not in own]
        _settle(cluster, episode, own, replay.after)
    for incident in spare:
        if incident.episode and incident.episode not in replay.unchanged:
            _withdraw(incident)


def _replay(cluster: Cluster, moment: datetime) -> Replay:
    states = cluster.problem_states.all()
    start = states.filter(at__lt=moment, episodes_data__isnull=False).last()
    after, episodes = (start.at, start.episodes) if start else (None, [])
    traced = {episode.id: episode for episode in episodes if not episode.ended}
    for key in list((states.filter(at__gt=after) if after else states).values_list("pk", flat=True)):
        state = states.get(pk=key)
        episodes = advance(episodes, state.at, state.seen)
        traced |= {episode.id: episode for episode in episodes}
        if state.at > moment and state.episodes_data and episodes == state.episodes:
            return Replay(traced, after, state.at, {each.id for each in episodes if not each.ended})
        states.filter(pk=key).update(episodes_data=serial.to_msgpack(episodes), signature=signature(episodes))
    return Replay(traced, after, None, set())


def _incidents_within(cluster: Cluster, replay: Replay) -> Iterator[Incident]:
    replayed = Q(blocked_until__gt=replay.after) if replay.after else Q(blocked_until__isnull=False)
    replayed &= Q(blocked_until__lt=replay.before) if replay.before else Q()
    wanted = replayed | Q(episode__in=replay.episodes)
    if began := min((episode.began for episode in replay.episodes.values()), default=None):
        wanted |= Q(episode="") & (Q(last_snapshot_at=None) | Q(last_snapshot_at__gte=began))
    return cluster.incidents.filter(wanted).order_by("opened_at").iterator()


def _belongs(incident: Incident, episode: Episode) -> bool:
    return incident.episode == episode.id and (incident.is_pinned or episode.opened is not None)


def _has_episode(incident: Incident, replay: Replay) -> bool:
    episode = replay.episodes.get(incident.episode)
    return episode is not None and (episode.id in replay.unchanged or _belongs(incident, episode))


def _with_adoption(own: list[Incident], episode: Episode, strays: list[Incident]) -> list[Incident]:
    """A stray was opened by hand, or for what was this episode before a snapshot came or went.

    Of several that stand for one episode, the one that people have worked on stays.
    """
    fitting = [each for each in strays if (each.is_pinned or episode.opened) and _overlaps(each, episode)]
    if not fitting or any(incident.is_worked_on() for incident in own):
        return own
    return [max([*own, *fitting], key=lambda incident: incident.is_worked_on())]


def _overlaps(incident: Incident, episode: Episode) -> bool:
    end = incident.blocked_until or incident.last_snapshot_at
    # One that was closed unsolved has stopped following, so only the problem's age can connect the two.
    start = episode.began if incident.closed_at and not incident.recovered_at else episode.first
    is_concurrent = incident.blocked_from <= episode.last and (end is None or start <= end)
    return is_concurrent and _shares_workloads(incident, episode)


def _shares_workloads(incident: Incident, episode: Episode) -> bool:
    return not {*incident.origin, *incident.workloads}.isdisjoint([*episode.origin, *episode.workloads])


def _relapsing(cluster: Cluster, episode: Episode, replay: Replay) -> list[Incident]:
    """One that was opened by hand, or by an earlier release, has no episode that waits for its relapse."""
    if not episode.opened:
        return []
    lately = (episode.began - relapse_window(episode.workloads), episode.first)
    recent = cluster.incidents.filter(
        Q(recovered_at__range=lately) | Q(recovered_at=None, blocked_until__range=lately),
        is_pinned=True,
        closed_at=None,
        ends_at=None,
        blocked_from__range=(episode.first - RELAPSES_FOR, episode.first),
    )
    live = [each.id for each in replay.episodes.values() if not each.ended]
    return [each for each in recent.exclude(episode__in=live) if _shares_workloads(each, episode)][:1]


def _settle(cluster: Cluster, episode: Episode, own: list[Incident], after: datetime | None) -> None:
    closed = [incident for incident in own if incident.closed_at]
    Incident.objects.filter(pk__in=[incident.pk for incident in closed]).update(episode=episode.id)
    start = _renewed_after(episode, closed) if closed else episode.first
    if unclosed := [incident for incident in own if not incident.closed_at]:
        for incident in unclosed:
            _update(incident, episode, incident.blocked_from if closed else episode.first)
    # Only a snapshot that shows the problem opens one, or an incident that someone deleted would come back.
    elif episode.opened and start and (after is None or episode.last > after):
        _update(incident_create(cluster, episode.origin, start), episode, start)


def _renewed_after(episode: Episode, closed: list[Incident]) -> datetime | None:
    """Closing an incident silences its problem, until that comes back or gets worse."""
    renewed = max(filter(None, (episode.relapsed, episode.worsened)), default=None)
    last = max(incident.extended_until or incident.blocked_from for incident in closed)
    return renewed if renewed and renewed > last else None


def incident_create(cluster: Cluster, origin: Sequence[str], at: datetime, **fields: object) -> Incident:
    """A better title and its figures come with its record."""
    title = f"{listed((ObjectRef(ref).name for ref in origin), most=3)} cannot run"[:200]
    times = {"blocked_from": at, "first_snapshot_at": at, "started_at": at}
    return cluster.incidents.create(title=title, origin=origin, workloads=origin, **times, **fields)


def _update(incident: Incident, episode: Episode, start: datetime) -> None:
    if incident.is_pinned:
        start, origin = min(start, incident.blocked_from), incident.origin
    else:
        origin = episode.origin
    row = Incident.objects.filter(pk=incident.pk)
    row.update(
        episode=episode.id,
        origin=origin,
        blocked_from=start,
        blocked_until=episode.last,
        worsened_at=episode.worsened,
        ends_at=episode.ended if episode.opened else None,
    )
    if episode.recent and not incident.severity_is_own:
        row.update(severity=episode.worst if start <= episode.first else episode.recent.severity)
    has_shrunk = incident.blocked_until and incident.blocked_until > episode.last
    if has_shrunk or (start, origin) != (incident.blocked_from, incident.origin):
        rebuild_soon(row)
    elif incident.blocked_until != episode.last or episode.ended:
        catch_up_soon(row)


def _withdraw(incident: Incident) -> None:
    """The series no longer calls for it, as when a late snapshot joins two incidents into one."""
    row = Incident.objects.filter(pk=incident.pk)
    if incident.is_pinned or incident.is_worked_on():
        row.update(is_pinned=True, episode="", blocked_until=None, ends_at=None)
        rebuild_soon(row)
    else:
        row.delete()
