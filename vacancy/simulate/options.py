"""Changes as text, `TARGET` or `TARGET=VALUE`: one syntax for the command line and for URLs."""

from collections.abc import Callable
from typing import NamedTuple

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.node import ZONE
from vacancy.cluster.quantity import PODS, exact
from vacancy.cluster.selectors import Toleration
from vacancy.cluster.workloads import validate_counts
from vacancy.simulate import changes as c
from vacancy.simulate.controllers.base import MOST_REPLICAS

MOST_NODES = 5_000


class InvalidChange(InvalidInput):
    """`problem` is for a form, which has its own fields in place of the syntax."""

    def __init__(self, name: str, text: str, problem: str) -> None:
        super().__init__(f"{name} {text[:200]!r}: {problem}. Write it as {OPTIONS[name].syntax}")
        self.name, self.problem = name, problem


class Option(NamedTuple):
    target: str  # what the first part names: node, pool, group, zone, workload, pod, budget or quota
    value: str  # an example of the second part, or "" if it takes none
    help: str
    build: Callable[[str, str], c.AnyChange]

    @property
    def syntax(self) -> str:
        return self.target.upper() + (f"={self.value}" if self.value else "")


def _number(text: str, least: int, most: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and least <= int(text) <= most):
        raise ValueError(f"{text!r} is not a whole number from {least} to {most:,}")
    return int(text)


def _pairs(text: str) -> dict[str, str]:
    parts = [part.strip().partition("=") for part in text.split(",")]
    if not all(key and equals for key, equals, _ in parts):
        raise ValueError(f"{text!r} is not a list of name=value")
    return {key: value for key, _, value in parts}


def _quantities(text: str) -> dict[str, str]:
    if not text:
        raise ValueError("no amount is given")
    pairs = _pairs(text)
    if any(exact(quantity) < 0 for quantity in pairs.values()):
        raise ValueError("a quantity cannot be negative")
    return pairs


def _add_nodes(like: str, value: str) -> c.AddNodes:
    number, _, zone = value.partition("@")
    return c.AddNodes(like, _number(number or "1", 1, MOST_NODES), {ZONE: zone} if zone else {})


def _group_limit(group: str, value: str) -> c.SetGroupLimit:
    return c.SetGroupLimit(group, _quantities(f"nodes={value}" if value.isdigit() else value))


def _requests(target: str, value: str) -> c.SetRequests:
    workload, _, container = target.partition(":")
    return c.SetRequests(workload, _quantities(value), container)


def _tolerate(workload: str, value: str) -> c.Tolerate:
    taint, _, effect = value.partition(":")
    key, equals, wanted = taint.partition("=")
    if not key or effect not in ("", "NoSchedule", "NoExecute", "PreferNoSchedule"):
        raise ValueError(f"{value!r} is not a taint")
    return c.Tolerate(workload, Toleration(key, "Equal" if equals else "Exists", wanted, effect))


def _selector(workload: str, value: str) -> c.SetSelector:
    labels: dict[str, str | None] = {}
    for part in map(str.strip, value.split(",")):
        labels |= {part[:-1]: None} if part.endswith("-") and "=" not in part else _pairs(part)
    return c.SetSelector(workload, labels)


def _spread(workload: str, value: str) -> c.SetSpread:
    key, _, skew = value.rpartition(":")
    return c.SetSpread(workload, key, None if skew == "soft" else _number(skew, 1, MOST_REPLICAS))


def _budget(budget: str, value: str) -> c.SetBudget:
    field, _, text = value.partition("=")
    if field not in ("minAvailable", "maxUnavailable"):
        raise ValueError("set minAvailable or maxUnavailable")
    validate_counts(text)
    limit = text if text.endswith("%") else int(text)
    return c.SetBudget(budget, limit) if field == "minAvailable" else c.SetBudget(budget, None, limit)


OPTIONS = {
    "add-nodes": Option(
        "pool", "2@eu-west-1c", "Add nodes like a node or a pool; @zone is optional.", _add_nodes
    ),
    "group-limit": Option(
        "group",
        "nodes=10",
        "Set an autoscaler's limit on a group: nodes, or a NodePool's cpu or memory.",
        _group_limit,
    ),
    "remove-node": Option("node", "", "Lose a node at once.", lambda node, _: c.RemoveNode(node)),
    "lose-zone": Option("zone", "", "Lose every node in a zone.", lambda zone, _: c.LoseZone(zone)),
    "drain": Option("node", "", "Cordon a node and evict its pods, within budgets.", lambda n, _: c.Drain(n)),
    "cordon": Option("node", "", "Close a node to new pods.", lambda node, _: c.Cordon(node)),
    "uncordon": Option("node", "", "Open a node to new pods.", lambda node, _: c.Uncordon(node)),
    "pod-limit": Option(
        "node",
        "250",
        "Set how many pods a node can hold.",
        lambda node, value: c.EditNode(node, allocatable={PODS: str(_number(value, 0, MOST_REPLICAS))}),
    ),
    "requests": Option(
        "workload", "cpu=500m,memory=1Gi", "Set requests; WORKLOAD:CONTAINER if it has several.", _requests
    ),
    "replicas": Option(
        "workload",
        "5",
        "Scale a workload.",
        lambda name, n: c.SetReplicas(name, _number(n, 0, MOST_REPLICAS)),
    ),
    "tolerate": Option("workload", "dedicated=batch:NoSchedule", "Add a toleration.", _tolerate),
    "selector": Option("workload", "disk=ssd,arch-", "Set node selector labels; key- drops one.", _selector),
    "spread": Option(
        "workload", f"{ZONE}:2", "Set a spread's maxSkew, or :soft to make it optional.", _spread
    ),
    "relax-anti-affinity": Option(
        "workload", "", "Make required anti-affinity a preference.", lambda name, _: c.RelaxAffinity(name)
    ),
    "roll-back": Option("workload", "", "Return to the last working revision.", lambda n, _: c.RollBack(n)),
    "restart": Option("workload", "", "Roll out the same template again.", lambda name, _: c.Restart(name)),
    "evict": Option("pod", "", "Evict one pod, within its budget.", lambda pod, _: c.Evict(pod)),
    "budget": Option("budget", "maxUnavailable=1", "Edit a PodDisruptionBudget.", _budget),
    "quota": Option(
        "quota",
        "requests.cpu=20",
        "Edit a ResourceQuota.",
        lambda name, text: c.SetQuota(name, _quantities(text)),
    ),
}


def parse_change(name: str, text: str) -> c.AnyChange:
    if name not in OPTIONS:
        raise InvalidInput(f"{name[:80]!r} is not a kind of change")
    option = OPTIONS[name]
    target, _, value = (part.strip() for part in text.partition("="))
    try:
        if not target or (value and not option.value):
            raise ValueError(f"it takes {'a name and a value' if option.value else 'a name alone'}")
        return option.build(target, value)
    except ValueError as error:
        raise InvalidChange(name, text, str(error)) from None
