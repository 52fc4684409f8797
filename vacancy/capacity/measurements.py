"""What each container of a workload really uses, from the best source that the input has."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import HorizontalPodAutoscaler, VerticalPodAutoscaler
from vacancy.cluster.quantity import CPU, MEMORY, amount
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.usage import PodMetrics, UsageSeries
from vacancy.cluster.wording import count
from vacancy.fit.arrays import Floats
from vacancy.simulate.members import group_by_workload

PERCENTILE = 95
# Any three days hold a working day.
SHORTEST_WINDOW = timedelta(days=3)
FEWEST_HOURS = 24
STALE_AFTER = timedelta(days=7)
HOUR, DAY = 3600, 86400

# How controllers name pods. Generated suffixes have no vowels, which keeps `web-admin` apart from `web`.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_POD_NAMES = (
    ("Deployment", re.compile(rf"(.+)-{_RANDOM}{{6,10}}-{_RANDOM}{{5}}")),
    ("DaemonSet", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
    ("StatefulSet", re.compile(r"(.+)-\d+")),
)


class Source(StrEnum):
    PROMETHEUS = "prometheus"
    VPA = "vpa"
    SAMPLES = "samples"
    ONE_SAMPLE = "one-sample"


class Measurement(Struct, frozen=True):
    value: int  # CPU: the 95th percentile. Memory: the peak. From a VPA: its target.
    source: Source
    start: datetime | None = None
    end: datetime | None = None
    flaw: str = ""  # why it is too little to go on


class Sample(Struct, array_like=True):
    """One reading of the metrics API: workload -> container -> its busiest replica's CPU and memory."""

    time: int
    usage: dict[str, dict[str, tuple[int, int]]]
    replicas: dict[str, int] = {}  # what each HPA wanted for its workload


class _Track(NamedTuple):
    times: Sequence[int]  # ascending
    values: Sequence[int]


class Measurements:
    def __init__(
        self,
        snapshot: Snapshot,
        pods: Mapping[ObjectRef, Sequence[Pod]],
        series: Sequence[UsageSeries] = (),
        samples: Sequence[Sample] = (),
    ) -> None:
        """`pods` is by workload. `series` and `samples` add usage that is kept outside the snapshot."""
        self._snapshot, self._pods, self._samples = snapshot, pods, samples
        self._series = [*snapshot.all(UsageSeries), *series]

    def best(self, workload: ObjectRef, container: str, resource: str) -> Measurement | None:
        first = None
        for found in self._candidates(workload, container, resource):
            if found and not found.flaw:
                return found
            first = first or found
        return first

    def _candidates(self, workload: ObjectRef, container: str, resource: str) -> Iterator[Measurement | None]:
        yield self.from_series(workload, container, resource)
        yield self._from_vpa(workload, container, resource)
        yield self._from_samples(workload, container, resource)
        yield self._from_metrics(workload, container, resource)

    def from_series(self, workload: ObjectRef, container: str, resource: str) -> Measurement | None:
        tracks = self._tracks.get((workload, container, resource))
        return self._summary(tracks, resource, Source.PROMETHEUS) if tracks else None

    def most_replicas(self, workload: ObjectRef) -> int:
        """That ran at one time, by the spans of its pods' series and by the samples."""
        names = {each.name for pod in self._pods.get(workload, ())[:1] for each in pod.spec.containers}
        at_once = (_most_at_once(self._tracks.get((workload, name, CPU), ())) for name in names)
        return max([0, *at_once, *(sample.replicas.get(workload, 0) for sample in self._samples)])

    def _from_vpa(self, workload: ObjectRef, container: str, resource: str) -> Measurement | None:
        if not (vpa := self.vpas.get(workload)):
            return None
        for item in vpa.status.recommendation.container_recommendations:
            if item.container_name == container and resource in item.target:
                start, end = vpa.metadata.creation_timestamp, self._snapshot.captured_at
                young = start and end and end - start < SHORTEST_WINDOW
                unsure = young or vpa.status.holds("LowConfidence")
                flaw = "its VPA has not watched it for long enough" if unsure else ""
                return Measurement(amount(resource, item.target[resource]), Source.VPA, flaw=flaw)
        return None

    def _from_samples(self, workload: ObjectRef, container: str, resource: str) -> Measurement | None:
        readings = [
            (sample.time, usage[resource == MEMORY])
            for sample in self._samples
            if (usage := sample.usage.get(workload, {}).get(container))
        ]
        if len(readings) < 2:
            return None
        return self._summary([_Track(*zip(*readings, strict=True))], resource, Source.SAMPLES)

    def _from_metrics(self, workload: ObjectRef, container: str, resource: str) -> Measurement | None:
        usage = _busiest(self._snapshot, self._pods[workload]).get(container)
        flaw = "one sample shows neither a percentile nor a peak"
        return Measurement(usage[resource == MEMORY], Source.ONE_SAMPLE, flaw=flaw) if usage else None

    def _summary(self, tracks: Sequence[_Track], resource: str, source: Source) -> Measurement:
        start = datetime.fromtimestamp(min(track.times[0] for track in tracks), UTC)
        end = datetime.fromtimestamp(max(track.times[-1] for track in tracks), UTC)
        value = _busy(tracks) if resource == CPU else max(max(track.values) for track in tracks)
        return Measurement(value, source, start, end, self._flaw(start, end, _hours_sampled(tracks)))

    def _flaw(self, start: datetime, end: datetime, hours: int) -> str:
        if end - start < SHORTEST_WINDOW:
            covered = count((end - start) // timedelta(hours=1), "hour")
            return f"usage covers {covered}, and {SHORTEST_WINDOW.days} days are needed"
        if hours < FEWEST_HOURS:
            return f"usage was sampled in only {count(hours, 'hour')}, and {FEWEST_HOURS} are needed"
        if (now := self._snapshot.captured_at) and now - end > STALE_AFTER:
            return f"usage ends {count((now - end).days, 'day')} before the snapshot"
        return ""

    @cached_property
    def vpas(self) -> dict[str, VerticalPodAutoscaler]:
        return {
            vpa.spec.target_ref.ref(vpa.namespace): vpa for vpa in self._snapshot.all(VerticalPodAutoscaler)
        }

    @cached_property
    def _tracks(self) -> dict[tuple[str, str, str], list[_Track]]:
        owners = {pod.key: ref for ref, pods in self._pods.items() for pod in pods} if self._series else {}
        tracks = defaultdict(list)
        for series in self._series:
            workload = owners.get(f"{series.namespace}/{series.pod}") or self._former_owner(series)
            if workload and series.values:
                tracks[workload, series.container, series.resource].append(
                    _Track(series.times, series.values)
                )
        return tracks

    def _former_owner(self, series: UsageSeries) -> str:
        """The workload of a pod that a rollout has since replaced."""
        for kind, pattern in _POD_NAMES:
            name = pattern.fullmatch(series.pod)
            if name and (ref := ObjectRef.of(kind, name[1], series.namespace)) in self._pods:
                return ref
        return ""


def take_sample(snapshot: Snapshot, at: datetime) -> Sample:
    workloads = group_by_workload(snapshot.all(Pod), snapshot)
    usage = {ref: _busiest(snapshot, pods) for ref, pods in workloads.items()}
    hpas = snapshot.all(HorizontalPodAutoscaler)
    return Sample(
        int(at.timestamp()),
        {ref: containers for ref, containers in usage.items() if containers},
        {hpa.spec.scale_target_ref.ref(hpa.namespace): hpa.status.desired_replicas for hpa in hpas},
    )


def _most_at_once(tracks: Sequence[_Track]) -> int:
    starts, ends = (np.sort([track.times[edge] for track in tracks]) for edge in (0, -1))
    return int((np.arange(1, len(tracks) + 1) - ends.searchsorted(starts)).max(initial=0))


def _busiest(snapshot: Snapshot, pods: Sequence[Pod]) -> dict[str, tuple[int, int]]:
    busiest: dict[str, tuple[int, int]] = {}
    for pod in pods if snapshot.all(PodMetrics) else ():
        metrics = snapshot.get(PodMetrics, pod.name, pod.namespace)
        for container in metrics.containers if metrics else ():
            if CPU in container.usage and MEMORY in container.usage:
                cpu, memory = busiest.get(container.name, (0, 0))
                busiest[container.name] = (
                    max(cpu, amount(CPU, container.usage[CPU])),
                    max(memory, amount(MEMORY, container.usage[MEMORY])),
                )
    return busiest


def _hours_sampled(tracks: Sequence[_Track]) -> int:
    """Counted only as far as FEWEST_HOURS."""
    hours = set()
    for time in chain.from_iterable(track.times for track in tracks):
        hours.add(time // HOUR)
        if len(hours) == FEWEST_HOURS:
            break
    return len(hours)


def _busy(tracks: Sequence[_Track]) -> int:
    """Pooling alone would hide a leader among its followers; a short-lived replica is mostly start-up."""
    arrays = [np.fromiter(track.values, np.float64, len(track.values)) for track in tracks]
    lasting = (array for array, (times, _) in zip(arrays, tracks, strict=True) if times[-1] - times[0] >= DAY)
    return max(map(_percentile, (np.concatenate(arrays), *lasting)))


def _percentile(values: Floats) -> int:
    rank = -(-(len(values) - 1) * PERCENTILE // 100)
    return int(np.partition(values, rank)[rank])
