"""Finds the described objects and the events in a text."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from vacancy.cluster.events import Event
from vacancy.cluster.meta import Reference, Resource
from vacancy.cluster.node import Node
from vacancy.intake.describe import events, nodes, pods, policy, storage, workloads
from vacancy.intake.describe.outline import Section, indent, timestamp
from vacancy.intake.findings import Findings
from vacancy.intake.moment import latest_credible

_START = re.compile(r"\s*Name:\s+[a-z0-9]")

# A description does not state its kind. The first whose headings are all there is meant.
_READERS: tuple[tuple[str, tuple[str, ...], Callable[[Section, list[Event]], Resource]], ...] = (
    ("Node", ("Roles",), lambda described, _: nodes.read(described)),
    ("Node", ("Allocatable",), lambda described, _: nodes.read(described)),
    ("Pod", ("Node", "Namespace", "Status"), pods.read),
    ("Deployment", ("Replicas", "StrategyType"), workloads.deployment),
    ("StatefulSet", ("Replicas", "Update Strategy"), workloads.stateful_set),
    ("ReplicaSet", ("Replicas", "Pods Status"), workloads.replica_set),
    ("DaemonSet", ("Desired Number of Nodes Scheduled",), workloads.daemon_set),
    ("CronJob", ("Schedule", "Concurrency Policy"), workloads.cron_job),
    ("Job", ("Parallelism",), workloads.job),
    ("PersistentVolume", ("Claim", "Reclaim Policy"), lambda described, _: storage.volume(described)),
    ("PersistentVolumeClaim", ("StorageClass", "Volume"), lambda described, _: storage.claim(described)),
    ("StorageClass", ("IsDefaultClass",), lambda described, _: storage.storage_class(described)),
    ("PriorityClass", ("GlobalDefault",), lambda described, _: policy.priority_class(described)),
    ("PodDisruptionBudget", ("Min available",), lambda described, _: policy.budget(described)),
    ("PodDisruptionBudget", ("Max unavailable",), lambda described, _: policy.budget(described)),
)


def read_text(text: str, found: Findings) -> None:
    lines = [
        line for line in text.expandtabs().replace("\N{NO-BREAK SPACE}", " ").splitlines() if line.strip()
    ]
    first = next((index for index, line in enumerate(lines) if _START.match(line)), len(lines))
    found.described += [*events.of_bare_block(lines[:first]), *events.of_table(lines)]
    renewals: list[tuple[datetime, bool]] = []
    for description in _descriptions(lines[first:]):
        found.described += (objects := _objects(description))
        if "Non-terminated Pods" in description:
            found.tables.append(nodes.pod_table(description))
        # A kubelet renews its lease every ten seconds, which dates the text.
        if renewed := timestamp(description["Lease"]["RenewTime"].value):
            renewals.append((renewed, any(isinstance(item, Node) and item.ready for item in objects)))
    dated = latest_credible((at for at, _ in renewals), [at for at, is_ready in renewals if is_ready])
    found.captured_at = max(filter(None, (dated, found.captured_at)), default=None)


def _objects(description: Section) -> Sequence[Resource]:
    name, namespace = description["Name"].value, description["Namespace"].value
    if "API Version" in description:  # a custom resource, of which only the events are read
        subject = Reference(description["Kind"].value, namespace, name, "", description["API Version"].value)
        return events.of_description(description.lines, subject)
    for kind, headings, read in _READERS:
        if all(heading in description for heading in headings):
            recorded = events.of_description(description.lines, Reference(kind, namespace, name))
            return [read(description, recorded), *recorded]
    if not namespace:
        return (
            policy.namespace(description) if description["Status"].value in ("Active", "Terminating") else []
        )
    if policy.is_quota(description):
        return [policy.quota(description)]
    return [policy.limit_range(description)] if policy.is_limit_range(description) else []


def _descriptions(text: Sequence[str]) -> Iterator[Section]:
    lines: list[str] = []
    for line in text:
        if lines and _START.match(line) and indent(line) <= indent(lines[0]):
            yield Section(lines=lines)
            lines = []
        lines.append(line)
    yield Section(lines=lines)
