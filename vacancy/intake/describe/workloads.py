"""Described controllers."""

import re
from typing import Any

from vacancy.cluster.events import Event
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, Job, ReplicaSet, StatefulSet
from vacancy.intake.describe import pods, rules, storage
from vacancy.intake.describe.outline import Section, timestamp
from vacancy.intake.objects import Malformed, build

Fields = dict[str, Any]

_FIGURE = re.compile(r"(\d{1,10}) (\w+)")
_FENCEPOST = re.compile(r"(\d+%?) max (unavailable|surge)")


def deployment(described: Section, events: list[Event]) -> Deployment:
    replicas, conditions = _figures(described["Replicas"]), _conditions(described)
    fenceposts = _FENCEPOST.findall(described["RollingUpdateStrategy"].value)
    bounds = {f"max{name.title()}": text if "%" in text else int(text) for text, name in fenceposts}
    spec = {
        "replicas": replicas.get("desired"),
        "strategy": {"type": described["StrategyType"].value, "rollingUpdate": bounds},
        "paused": any(condition["reason"] == "DeploymentPaused" for condition in conditions),
    }
    status = {
        "replicas": replicas.get("total"),
        "updatedReplicas": replicas.get("updated"),
        "readyReplicas": replicas.get("available"),
        "availableReplicas": replicas.get("available"),
        "conditions": conditions,
    }
    return build(Deployment, _workload(described, events, spec, status))


def replica_set(described: Section, events: list[Event]) -> ReplicaSet:
    replicas = _figures(described["Replicas"])
    refusal = next((event.message for event in events if event.reason == "FailedCreate"), "")
    status = {
        "replicas": replicas.get("current"),
        "readyReplicas": _running(described),
        # The controller writes one error to both its condition and its event, and only the latter is printed.
        "conditions": [each | {"message": refusal} for each in _conditions(described)],
    }
    return build(ReplicaSet, _workload(described, events, {"replicas": replicas.get("desired")}, status))


def stateful_set(described: Section, events: list[Event]) -> StatefulSet:
    replicas, strategy = _figures(described["Replicas"]), described["Update Strategy"]
    spec = {
        "replicas": replicas.get("desired"),
        "updateStrategy": {
            "type": strategy.value,
            "rollingUpdate": {"partition": strategy["Partition"].number},
        },
        "volumeClaimTemplates": list(map(storage.claim_template, described["Volume Claims"].split("Name"))),
    }
    status = {"replicas": replicas.get("total"), "readyReplicas": _running(described)}
    return build(StatefulSet, _workload(described, events, spec, status))


def daemon_set(described: Section, events: list[Event]) -> DaemonSet:
    status = {
        "desiredNumberScheduled": described["Desired Number of Nodes Scheduled"].number,
        "currentNumberScheduled": described["Current Number of Nodes Scheduled"].number,
        "updatedNumberScheduled": described["Number of Nodes Scheduled with Up-to-date Pods"].number,
        "numberReady": described["Number of Nodes Scheduled with Available Pods"].number,
    }
    fields = _workload(described, events, {}, status)
    fields["spec"]["template"]["spec"]["nodeSelector"] = rules.pairs(described["Node-Selector"].value) or None
    return build(DaemonSet, fields)


def job(described: Section, events: list[Event]) -> Job:
    counts = _figures(described["Pods Statuses"])
    active, failed = counts.get("Active", counts.get("Running", 0)), counts.get("Failed", 0)
    spec = _job_spec(described) | {"suspend": described["Suspend"].yes}
    # Conditions are not printed. A Job that has failures, and neither runs a pod nor tries to, has given up.
    trying = active or spec["suspend"] or any(event.reason == "FailedCreate" for event in events)
    outcome = "Complete" if "Completed At" in described else "Failed" if failed and not trying else ""
    status = {
        "active": active,
        "succeeded": counts.get("Succeeded"),
        "failed": failed,
        "completionTime": timestamp(described["Completed At"].value),
        "conditions": [{"type": outcome, "status": "True"}] if outcome else [],
    }
    return build(Job, _workload(described, events, spec, status))


def cron_job(described: Section, events: list[Event]) -> CronJob:
    spec = {
        "schedule": described["Schedule"].value,
        "concurrencyPolicy": described["Concurrency Policy"].value,
        "suspend": described["Suspend"].yes,
        "jobTemplate": {"spec": _job_spec(described) | {"template": _template(described, events)}},
    }
    return build(CronJob, {"metadata": described.metadata, "spec": spec})


def _workload(described: Section, events: list[Event], spec: Fields, status: Fields) -> Fields:
    shared = {
        "selector": rules.selector(described["Selector"].value),
        "template": _template(described, events),
    }
    return {"metadata": described.metadata, "spec": shared | spec, "status": status}


def _template(described: Section, events: list[Event]) -> Fields:
    template = described["Pod Template"]
    if "Volumes" not in template and not events:
        raise Malformed(f"it is cut short: {described['Name'].value} stops inside its Pod Template")
    return {"metadata": template.metadata, "spec": pods.spec(template)}


def _job_spec(described: Section) -> Fields:
    return {"parallelism": described["Parallelism"].number, "completions": described["Completions"].number}


def _figures(section: Section) -> dict[str, int]:
    """Reads `3 desired | 2 available` and `2 Running / 1 Waiting`."""
    return {word: int(number) for number, word in _FIGURE.findall(section.value)}


def _running(described: Section) -> int | None:
    """The nearest figure to ready pods that is printed."""
    return _figures(described["Pods Status"]).get("Running")


def _conditions(described: Section) -> list[dict[str, str]]:
    rows = (row for row in described["Conditions"].rows() if len(row) > 1)
    return [dict(zip(("type", "status", "reason"), [*row, ""], strict=False)) for row in rows]
