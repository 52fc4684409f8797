"""Refusals that are told by an object whose pods no status counts, such as an operator's resource."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from vacancy.causes.refusals import refusing_check
from vacancy.causes.state import ClusterState
from vacancy.causes.webhook_index import configuration_of
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.managers import BareCondition, CustomObject
from vacancy.cluster.meta import EPOCH, created
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.refusal_text import names_pod_creation
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet

# A ReplicaSet comes before its Deployment, which only repeats what it says.
CONTROLLERS = (ReplicaSet, Deployment, StatefulSet, DaemonSet, Job)
# A controller's retries back off to 1,000 seconds, so one that still fails has said so more lately.
LONGEST_SILENCE = timedelta(minutes=20)
_ONE_BATCH = timedelta(seconds=5)
_RUN_PODS = frozenset(
    {"*", "*/*", "pods", "cronjobs", *(f"{each.__name__.lower()}s" for each in CONTROLLERS)}
)
# Operators name their conditions as they please, but these are usual.
_WELL, _DONE = ("Ready", "Available", "Running"), ("Succeeded", "Complete")
_UNWELL = ("Error", "Fail", "Degraded", "Stalled")


class RefusalReport(NamedTuple):
    about: ObjectRef
    message: Evidence
    since: datetime | None
    of_pods: bool  # otherwise it is unknown whether any pod is missing for it


def refusal_reports(state: ClusterState) -> list[RefusalReport]:
    """One for each object: the surest, and then an event before a condition, which can be older."""

    def gather() -> list[RefusalReport]:
        found = sorted((*_in_conditions(state), *_in_events(state)), key=lambda each: each.of_pods)
        return list({each.about: each for each in found}.values())

    return state.cluster.remember("refusal reports", gather)


def _in_events(state: ClusterState) -> Iterator[RefusalReport]:
    events = (each for each in state.snapshot.all(Event) if each.reports_refusal)
    failures = (each for each in events if _uncounted(each.about, state))
    ordered = sorted(failures, key=lambda each: each.last_seen or EPOCH)
    successes: dict[ObjectRef, list[Event]] = {}
    for event in state.events.with_reason("SuccessfulCreate") if ordered else ():
        successes.setdefault(event.about, []).append(event)
    for event in ordered:
        ref, last = event.about, event.last_seen
        if state.older_than(last, LONGEST_SILENCE) or overtaken(event, successes.get(ref, [])):
            continue
        # An operator with reasons of its own records no SuccessfulCreate, so its pods must tell.
        if event.reason == "FailedCreate" or not _created_since(ref, last, state):
            yield from _report(ref, observe(event, "message"), event.reason, event.first_seen, state.snapshot)


def _in_conditions(state: ClusterState) -> Iterator[RefusalReport]:
    for item in state.snapshot.all(CustomObject):
        for index, condition in enumerate(item.status.conditions):
            if condition.message and not (item.terminating or _outdated(condition, item)):
                message = observe(item, "status.conditions", index, "message")
                since = condition.last_transition_time
                for report in _report(item.ref, message, condition.reason, since, state.snapshot):
                    # The message can be newer than the condition, so later progress only puts it in doubt.
                    moved_on = _holds_since(item, _WELL, since) or _created_since(item.ref, since, state)
                    yield report._replace(of_pods=False) if moved_on else report


def _outdated(condition: BareCondition, item: CustomObject) -> bool:
    cleared = not condition.holds and any(word in condition.type for word in _UNWELL)
    return cleared or _holds_since(item, _DONE, condition.last_transition_time)


def _holds_since(item: CustomObject, types: tuple[str, ...], moment: datetime | None) -> bool:
    holding = (each for each in item.status.conditions if each.type in types and each.holds)
    return any((each.last_transition_time or EPOCH) > (moment or EPOCH) for each in holding)


def _report(
    ref: ObjectRef, message: Evidence, reason: str, since: datetime | None, snapshot: Snapshot
) -> Iterator[RefusalReport]:
    """Nothing if what was refused can have been neither a pod nor what runs one."""
    of_pods = reason == "FailedCreate" or names_pod_creation(message.value) or _blames_pods(reason)
    check, parts = refusing_check(message.value)
    if check == "other" and not ref.namespace:
        return  # a cluster-wide object's FailedCreate can be of a cloud's resource
    by_webhook = check in ("webhook", "webhook-failing")
    if not of_pods and by_webhook and (configured := configuration_of(parts[0], snapshot)):
        webhook = configured[0].webhooks[configured[1]]
        resources = {name for rule in webhook.rules for name in rule.resources}
        if not resources & _RUN_PODS:
            return
        # One that cannot be called refuses new pods whatever else it was asked.
        only_new = check == "webhook-failing" or all(each.operations == ("CREATE",) for each in webhook.rules)
        of_pods = resources == {"pods"} and webhook.covers_pod_creation and only_new
    yield RefusalReport(ref, message, since, of_pods and bool(ref.namespace))


def _blames_pods(reason: str) -> bool:
    """As FailedToCreateWorkerPod and PodCreationFailed do."""
    return "PodCreat" in reason or ("Creat" in reason and reason.endswith(("Pod", "Pods")))


def _created_since(ref: ObjectRef, moment: datetime | None, state: ClusterState) -> bool:
    return any(created(pod) - (moment or EPOCH) > _ONE_BATCH for pod in state.members(ref))


def _uncounted(ref: ObjectRef, state: ClusterState) -> bool:
    """Whether no status counts its pods. An old DaemonSet controller that is refused writes none."""
    kind = next((each for each in CONTROLLERS if each.qualified_kind == ref.qualified_kind), None)
    if found := state.workload(ref) if kind else None:
        return isinstance(found, DaemonSet) and not (found.status.observed_generation or found.wanted)
    return not (kind and state.snapshot.knows(kind, ref.namespace))


def overtaken(failure: Event, successes: list[Event]) -> bool:
    """One batch of pods can be partly created and partly refused, so a success must be clearly later."""
    last = failure.last_seen
    return any(last and each.last_seen and each.last_seen - last > _ONE_BATCH for each in successes)
