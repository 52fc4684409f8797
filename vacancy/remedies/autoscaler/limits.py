"""Fixes that raise an autoscaler's limits by just enough."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from vacancy.autoscaler.ceilings import GPU, TOTALS
from vacancy.autoscaler.membership import gke_pool
from vacancy.autoscaler.pool import limit_words
from vacancy.autoscaler.results import Group
from vacancy.autoscaler.supply import capacity_of
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.quantity import MEMORY, canonical
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Fix
from vacancy.fixes.patch import Edit, with_patch
from vacancy.remedies.autoscaler.nodes import Batch

_CLUSTER = '"${CLUSTER_NAME:?}"'
_COST = "New nodes cost money, and the limit may have been set for a reason."
# Each of Cluster Autoscaler's flags, what it counts, and in what unit.
_FLAGS = (("max-nodes-total", "nodes", 1), ("gpu-total", GPU, 1), *TOTALS)


def raises(found: Sequence[Batch], snapshot: Snapshot) -> Iterator[Fix]:
    for group in {batch.group.name: batch.group for batch in found}.values():
        own = [batch for batch in found if batch.group is group]
        if pool := group.is_pool and snapshot.get(NodePool, group.name):
            yield from _raise_limits(pool, group, _growth(own), snapshot)
        else:
            yield from _raise_maximum(group, _growth(own)["nodes"], snapshot.get(Node, own[0].template.like))
    yield from _raise_flags(found)


def _growth(found: Sequence[Batch]) -> Counter[str]:
    total: Counter[str] = Counter()
    for batch in found:
        total.update(
            {name: size * batch.count for name, size in (capacity_of(batch.node) | {"nodes": 1}).items()}
        )
    return total


def _raise_limits(pool: NodePool, group: Group, growth: Counter[str], snapshot: Snapshot) -> Iterator[Fix]:
    needed = {name: _round(name, group.used[name] + growth[name]) for name in group.limits}
    raised = {
        name: value for name, value in needed.items() if group.used[name] + growth[name] > group.limits[name]
    }
    if not raised:
        return
    edits = [
        Edit(("spec", "limits", name), pool.spec.limits[name], canonical(name, value))
        for name, value in raised.items()
    ]
    limits = listed(limit_words(name, value) for name, value in raised.items())
    summary = f"Raise the limit of {group.title} to {limits}"
    fix = Fix(kind="raise-limit", aim="restore", rank=2, summary=summary, risk=_COST)
    yield with_patch(fix, pool, edits, snapshot)


def _round(resource: str, value: int) -> int:
    return -(-value // 2**30) * 2**30 if resource == MEMORY else value


def _raise_maximum(group: Group, added: int, model: Node | None) -> Iterator[Fix]:
    size = (group.nodes if group.target is None else group.target) + added
    if group.maximum is None or size <= group.maximum:
        return
    yield Fix(
        kind="raise-maximum",
        aim="restore",
        rank=2,
        summary=f"Raise the maximum of node group {group.name} from {group.maximum:,} to {size:,}",
        commands=list(_resize(group, size, model)),
        undo=list(_resize(group, group.maximum, model)),
        unsimulated=["The maximum is set outside Kubernetes, so changing it cannot be rehearsed."],
        risk=_COST,
        warning="If Terraform or a --nodes flag sets this maximum, change it there too.",
    )


def _resize(group: Group, most: int, model: Node | None) -> Iterator[str]:
    """The provider's own command, where the group's nodes show which provider it is."""
    labels, least = model.labels if model else {}, group.minimum or 0
    if name := labels.get("eks.amazonaws.com/nodegroup"):
        scope = f"--cluster-name {_CLUSTER} {_option('nodegroup-name', name)}"
        yield f"aws eks update-nodegroup-config {scope} --scaling-config maxSize={most}"
    elif (name := labels.get("cloud.google.com/gke-nodepool")) and gke_pool(group.id)[0]:
        scope = f'{_CLUSTER} --location "${{CLUSTER_LOCATION:?}}" {_option("node-pool", name)}'
        bounds = f"--enable-autoscaling --min-nodes {least} --max-nodes {most}"
        yield f"gcloud container clusters update {scope} {bounds}"
    elif name := labels.get("kubernetes.azure.com/agentpool"):
        scope = f'--resource-group "${{RESOURCE_GROUP:?}}" --cluster-name {_CLUSTER} {_option("name", name)}'
        bounds = f"--update-cluster-autoscaler --min-count {least} --max-count {most}"
        yield f"az aks nodepool update {scope} {bounds}"
    elif machines := re.fullmatch(r"(Machine\w+)/([\w.-]+)/(\w[\w.-]*)", group.id):
        openshift = model and model.metadata.annotations.openshift_machine
        api = "machine.openshift.io" if openshift else "cluster.x-k8s.io"
        note = f"{api}/cluster-api-autoscaler-node-group-max-size={most}"
        target = f"{machines[1].lower()}.{api}/{machines[3]}"
        yield kubectl("annotate", "--overwrite", target, note, namespace=machines[2])
    elif model and model.spec.provider_id.startswith("aws:"):
        scope = _option("auto-scaling-group-name", group.id)
        yield f"aws autoscaling update-auto-scaling-group {scope} --max-size {most}"


def _option(name: str, value: str) -> str:
    return shlex.quote(f"--{name}={value}")


def _raise_flags(found: Sequence[Batch]) -> Iterator[Fix]:
    growth = _growth(found)
    facts = (fact for batch in found for finding in batch.group.findings for fact in finding.evidence)
    reached = {fact.field: fact.object for fact in facts}
    for flag, resource, unit in _FLAGS:
        if workload := reached.get(f"--{flag}"):
            yield Fix(
                kind="raise-limit",
                aim="restore",
                rank=2,
                summary=f"Raise --{flag} of {workload} by {math.ceil(growth[resource] / unit):,}",
                unsimulated=["A snapshot keeps too little of the autoscaler's arguments to write the patch."],
                risk=_COST,
            )
