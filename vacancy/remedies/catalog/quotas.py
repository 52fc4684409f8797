"""Fixes for a quota's refusals that raising it in a simulation does not answer."""

import shlex

from vacancy.causes.families.quotas import QuotaExceeded, QuotaRequired
from vacancy.causes.families.typos import RequestTypo
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import show
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import PODS, amount, canonical
from vacancy.cluster.serial import to_json
from vacancy.fixes.fix import Fix
from vacancy.fixes.patch import edits_of
from vacancy.remedies.catalog.admission import NEXT_CHECK
from vacancy.remedies.catalog.templates import by_hand, holder_of, with_template
from vacancy.remedies.catalog.webhooks import RETRY
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for
from vacancy.remedies.workloads import Holder
from vacancy.simulate.admission import with_default_resources
from vacancy.simulate.changes import SetRequests
from vacancy.simulate.edits import pod_spec

_SPARE = 2  # room for a rollout's surge, and for pods that are being replaced


@fix_for(QuotaRequired)
def add_quota(cause: QuotaRequired, search: ProblemSearch) -> Fix:
    namespace, name = cause.subject.name, cause.priority_class
    fix = Fix(
        kind="add-quota",
        summary=f"Add a ResourceQuota for {name or cause.scope or cause.entry} to namespace {namespace}",
        objects=[cause.subject],
        warning=RETRY,
        unsimulated=[NEXT_CHECK],
    )
    if name and " " not in name:
        alike = (each.cause for each in search.causes if isinstance(each.cause, QuotaRequired))
        workloads = (search.context.state.workload(e.workload) for e in alike if e.priority_class == name)
        pods = _SPARE * sum(max(1, each.wanted) if each else 5 for each in workloads)
        scope = {"scopeName": "PriorityClass", "operator": "In", "values": [name]}
        spec = {"hard": {PODS: str(pods)}, "scopeSelector": {"matchExpressions": [scope]}}
        manifest = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": name}, "spec": spec}
        create = kubectl("create", "-f", "-", namespace=namespace)
        fix.commands = [f"printf %s {shlex.quote(to_json(manifest).decode())} | {create}"]
        fix.undo = [kubectl("delete", "resourcequota", name, namespace=namespace)]
        fix.risk = f"Up to {pods} pods there can then take that priority, and preempt others."
    return fix


@fix_for(QuotaExceeded)
def raise_as_recorded(cause: QuotaExceeded, search: ProblemSearch) -> Fix | None:
    """For what no simulation can size: the quota was not collected, or the simulated pods would pass it."""
    quota, cluster = cause.subject, search.context.cluster
    if not cause.wanted or search.has(RequestTypo):
        return None
    if cause.counts_pods and isinstance(cluster.snapshot.find(quota), ResourceQuota) and len(cluster.nodes):
        failure = search.prove([]).failure
        if failure and failure.world.population.refused:
            return None
    alike = (f.cause for f in search.causes if isinstance(f.cause, QuotaExceeded) and f.subject == quota)
    unit = next((name for name in ("cpu", "memory", "storage") if cause.entry.endswith(name)), PODS)
    unit = "memory" if unit == "storage" else unit
    more = sum(amount(unit, e.wanted or 0) * max(1, e.pods) for e in alike if e.entry == cause.entry)
    hard = canonical(unit, amount(unit, cause.used) + more)

    def patch(value: str) -> list[str]:
        text = to_json({"spec": {"hard": {cause.entry: value}}}).decode()
        return [
            kubectl(
                "patch", f"resourcequota/{quota.name}", "--type=merge", "-p", text, namespace=quota.namespace
            )
        ]

    return Fix(
        kind="quota",
        aim="restore",
        rank=2,
        summary=f"In quota {quota.key}, raise {cause.entry} from {cause.hard} to {hard}",
        objects=[quota],
        commands=patch(hard),
        undo=patch(cause.hard),
        risk="The namespace takes more than its agreed share.",
        warning=RETRY,
        unsimulated=["The figure comes from the refusal. Another of the quota's entries may refuse next."],
    )


@fix_for(QuotaExceeded)
def state_amounts(cause: QuotaExceeded, search: ProblemSearch) -> Fix | None:
    if isinstance(cause, QuotaRequired) or cause.hard or not cause.entry:
        return None
    name, item = cause.workload.name, holder_of(cause.workload, search)
    fix = Fix(kind="state-amounts", rank=2, summary=f"Set {cause.entry} in every container of {name}")
    if cause.injected:
        fix.summary = f"Have the webhook that adds a container to {name} set its {cause.entry}"
        fix.commands, fix.unsimulated = [show("MutatingWebhookConfiguration")], [NEXT_CHECK]
        return fix
    if item and (changes := _limits_from_requests(cause, item, search)):
        fix.summary, fix.changes = f"{fix.summary}, equal to its requests", [*changes]
        fix.risk = "It is throttled at its CPU limit and killed at its memory limit: allow for bursts."
        return with_template(fix, item, edits_of(item, changes), search)
    fix.warning = (
        "Init containers and injected sidecars count too. A LimitRange with defaults would cover them all."
    )
    fix.unsimulated = ["The snapshot does not show how much they need."]
    return by_hand(fix, cause.workload, search)


def _limits_from_requests(cause: QuotaExceeded, item: Holder, search: ProblemSearch) -> list[SetRequests]:
    """Empty unless each missing figure has a request to copy."""
    spec = with_default_resources(pod_spec(item), item.namespace, search.context.cluster.snapshot)
    changes = []
    for _, _, container in spec.indexed():
        own = container.resources
        named = [name for name in ("cpu", "memory") if name in cause.entry]
        if any(name not in own.requests for name in named):
            return []
        lacking = (name for name in named if f"limits.{name}" in cause.entry and name not in own.limits)
        if limits := {name: str(own.requests[name]) for name in lacking}:
            changes.append(SetRequests(item.ref, {}, container.name, limits))
    return changes
