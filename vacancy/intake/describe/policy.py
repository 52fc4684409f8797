"""Described quotas, LimitRanges, budgets, priority classes and namespaces."""

import re
from collections import defaultdict
from typing import Any

from vacancy.cluster.node import Namespace
from vacancy.cluster.policy import LimitRange, PodDisruptionBudget, PriorityClass, ResourceQuota
from vacancy.intake.describe import rules
from vacancy.intake.describe.outline import Section
from vacancy.intake.objects import build

_QUOTA_ROW = re.compile(r"\s*([a-z][\w./-]*)\s+(\d\S*)\s+(\d\S*)\s*")
_LIMIT_ROW = re.compile(r"\s*(Container|Pod|PersistentVolumeClaim)\s+(\S+)((?:\s+(?:-|\d\S*)){5})\s*")
_LIMIT_COLUMNS = ("min", "max", "defaultRequest", "default", "maxLimitRequestRatio")


def is_quota(described: Section) -> bool:
    return any(line.split() == ["Resource", "Used", "Hard"] for line in described.lines)


def is_limit_range(described: Section) -> bool:
    return any(line.split()[:4] == ["Type", "Resource", "Min", "Max"] for line in described.lines)


def quota(described: Section, namespace: str = "") -> ResourceQuota:
    rows = list(filter(None, map(_QUOTA_ROW.fullmatch, described.lines)))
    hard, used = {row[1]: row[3] for row in rows}, {row[1]: row[2] for row in rows}
    fields = {
        "metadata": {"name": described["Name"].value, "namespace": namespace or described["Namespace"].value},
        "spec": {"hard": hard, "scopes": re.findall(r"\w+", described["Scopes"].value)},
        "status": {"hard": hard, "used": used},
    }
    return build(ResourceQuota, fields)


def limit_range(described: Section) -> LimitRange:
    items: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for row in filter(None, map(_LIMIT_ROW.fullmatch, described.lines)):
        for column, cell in zip(_LIMIT_COLUMNS, row[3].split(), strict=True):
            if cell != "-":
                items[row[1]].setdefault(column, {})[row[2]] = cell
    limits = [{"type": kind, **bounds} for kind, bounds in items.items()]
    return build(LimitRange, {"metadata": described.metadata, "spec": {"limits": limits}})


def budget(described: Section) -> PodDisruptionBudget:
    least, most, counts = described["Min available"], described["Max unavailable"], described["Status"]
    spec = {
        "selector": rules.selector(described["Selector"].value),
        "minAvailable": least.value if "%" in least.value else least.number,
        "maxUnavailable": most.value if "%" in most.value else most.number,
    }
    status = {
        "disruptionsAllowed": counts["Allowed disruptions"].number,
        "currentHealthy": counts["Current"].number,
        "desiredHealthy": counts["Desired"].number,
        "expectedPods": counts["Total"].number,
    }
    return build(PodDisruptionBudget, {"metadata": described.metadata, "spec": spec, "status": status})


def priority_class(described: Section) -> PriorityClass:
    fields = {
        "metadata": described.metadata,
        "value": described["Value"].number,
        "globalDefault": described["GlobalDefault"].yes,
        "preemptionPolicy": described["PreemptionPolicy"].value or None,
    }
    return build(PriorityClass, fields)


def namespace(described: Section) -> list[Namespace | ResourceQuota]:
    """With its quotas. Its LimitRanges are printed without their names, so they are left out."""
    quotas = [quota(each, described["Name"].value) for each in described["Status"].split("Name")]
    return [build(Namespace, {"metadata": described.metadata}), *quotas]
