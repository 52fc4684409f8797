"""Changes to a NodePool or its class that let it launch a node."""

import shlex
from collections.abc import Iterator, Sequence

from vacancy.autoscaler.causes import LaunchFailure
from vacancy.autoscaler.fixes import LIMIT_RISK, clear_failure
from vacancy.autoscaler.interface import NodeGroup
from vacancy.autoscaler.karpenter.causes import (
    NoCapacity,
    NodeSmallerThanExpected,
    NoSubnet,
    PoolSkipped,
    limit_words,
)
from vacancy.autoscaler.karpenter.clouds import cloud_of
from vacancy.autoscaler.karpenter.instance_types import table
from vacancy.autoscaler.karpenter.requirements import CAPACITY_TYPE
from vacancy.cluster import serial
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import INSTANCE_TYPE
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, canonical
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.findings.finding import Finding
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import with_patch

_REQUIREMENTS = ("spec", "template", "spec", "requirements")


def pool_fixes(
    group: NodeGroup, pool: NodePool, headroom: Amounts, findings: Sequence[Finding], snapshot: Snapshot
) -> Iterator[Fix]:
    """`headroom` is what would be left once the nodes were added."""
    for finding in findings:
        match cause := finding.cause:
            case NoCapacity(spot_only=True) if edits := _on_demand(pool):
                yield with_patch(_allow_on_demand(pool), pool, edits, snapshot)
            case NodeSmallerThanExpected():
                yield _avoid_size(pool, cause, snapshot)
            case NoSubnet():
                yield _add_subnet(cause)
            case LaunchFailure() | PoolSkipped():
                yield clear_failure(group, finding)
    limits = group.summary.limits
    if raised := {name: _round(name, limits[name] - left) for name, left in headroom.items() if left < 0}:
        edits = [
            Edit(("spec", "limits", k), pool.spec.limits[k], canonical(k, most)) for k, most in raised.items()
        ]
        summary = (
            f"Raise the limit of {group.title} to {listed(limit_words(*each) for each in raised.items())}"
        )
        fix = Fix(kind="raise-limit", aim="restore", rank=2, summary=summary, risk=LIMIT_RISK)
        yield with_patch(fix, pool, edits, snapshot)


def _round(resource: str, value: int) -> int:
    return -(-value // 2**30) * 2**30 if resource == MEMORY else value


def _on_demand(pool: NodePool) -> list[Edit]:
    return [
        edit
        for index, rule in enumerate(pool.spec.template.spec.requirements)
        if (rule.key, rule.operator) == (CAPACITY_TYPE, "In")
        for edit in (
            Edit((*_REQUIREMENTS, index, "key"), rule.key, rule.key),
            Edit((*_REQUIREMENTS, index, "values"), [*rule.values], [*rule.values, "on-demand"]),
        )
    ]


def _allow_on_demand(pool: NodePool) -> Fix:
    return Fix(
        kind="allow-on-demand",
        aim="restore",
        rank=2,
        summary=f"Let NodePool {pool.name} fall back to on-demand",
        unsimulated=["Whether the cloud has on-demand capacity cannot be simulated."],
        risk="On-demand costs more. Karpenter still takes spot first, and consolidates back to it.",
    )


def _avoid_size(pool: NodePool, cause: NodeSmallerThanExpected, snapshot: Snapshot) -> Fix:
    """Every type of that size is overestimated alike, so the whole size is left out."""
    prefix, row = (
        cloud_of(pool.spec.template.spec.node_class_ref).type_prefix,
        table().get(cause.instance_type),
    )
    key, value, which = INSTANCE_TYPE, cause.instance_type, cause.instance_type
    if prefix and row and cause.resource in (CPU, MEMORY):
        key, value = prefix + cause.resource, row[cause.resource]
        which = f"types with {value}{' CPU' if cause.resource == CPU else 'Mi of memory'}"
    # The API server has the operator of each, which a snapshot omits when it is In.
    old = [
        serial.to_builtins(rule) | {"operator": rule.operator}
        for rule in pool.spec.template.spec.requirements
    ]
    fix = Fix(
        kind="exclude-instance-type",
        aim="restore",
        rank=2,
        summary=f"Keep NodePool {pool.name} from launching {which}",
        unsimulated=["The size of the node that it would launch instead is again its own estimate."],
        risk="The pool's nodes of that size will count as drifted, and be replaced.",
        warning="For a lasting cure, make the class's kubelet reserves or vmMemoryOverheadPercent match.",
    )
    return with_patch(
        fix,
        pool,
        [Edit(_REQUIREMENTS, old, [*old, {"key": key, "operator": "NotIn", "values": [value]}])],
        snapshot,
    )


def _add_subnet(cause: NoSubnet) -> Fix:
    node_class = cause.subject
    zone = shlex.quote(f"Name=availability-zone,Values={cause.zone}")
    resource = f"{node_class.kind.lower()}/{node_class.name}"
    return Fix(
        kind="add-subnet",
        aim="restore",
        rank=4,
        summary=f"Give {node_class.kind} {node_class.name} a subnet in {cause.zone}",
        objects=[node_class],
        commands=[
            kubectl("get", resource, "-o", "jsonpath={.spec.subnetSelectorTerms}"),
            f"aws ec2 describe-subnets --filters {zone} --query 'Subnets[].[SubnetId,VpcId,Tags]'",
        ],
        unsimulated=["A snapshot does not list the account's subnets."],
        warning="These show what the class selects and what the zone has. Tag a private subnet there to "
        "match, or add its id to the terms.",
    )
