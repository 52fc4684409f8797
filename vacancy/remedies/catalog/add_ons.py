"""Fixes for an add-on that has not done its part for a node or a claim."""

from msgspec.structs import replace

from vacancy.causes.agents import Agent
from vacancy.causes.families.accelerators import DeviceNotAdvertised
from vacancy.causes.families.fargate import FargateFailed, NoFargateProfile
from vacancy.causes.families.placeholders import Placeholder
from vacancy.causes.families.servers import ServerDown
from vacancy.causes.families.startup import AddOnAwaited, StartupTaintStuck
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import Toleration
from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import with_changes, with_patch
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for, no_fix
from vacancy.simulate.changes import Tolerate

no_fix(Placeholder, because="Giving way is its job. If it waits too long, the shortage has fixes.")


def mend(agent: Agent, search: ProblemSearch) -> Fix:
    snapshot, workload, pod = search.context.cluster.snapshot, agent.workload, agent.pod
    fix = Fix(kind="mend-add-on", rank=0, summary="", objects=[workload] if workload else [])
    fix.unsimulated = ["What an add-on does once it runs is not simulated."]
    if agent.taint and (daemon := snapshot.find(workload)):
        fix.summary = f"Let {workload.name} tolerate {agent.taint}, so that it runs on the node"
        toleration = Toleration(agent.taint.key, "Exists", effect=agent.taint.effect)
        return replace(
            with_changes(replace(fix, changes=[Tolerate(workload, toleration)]), daemon, snapshot), changes=[]
        )
    if agent.state == "unselected":
        fix.summary = f"Give the node {agent.detail}, or widen the selector of {workload.name}"
    elif pod:
        fix.summary = f"Get {workload.name} working, beginning with its log"
        fix.commands = [kubectl("logs", pod.name, "--all-containers", "--tail=50", namespace=pod.namespace)]
    elif workload:
        fix.summary = f"Get a pod of {workload.name} running"
        fix.commands = [
            kubectl("describe", f"{workload.kind.lower()}/{workload.name}", namespace=workload.namespace)
        ]
    else:
        fix.summary = (
            f"Install {agent.title}, or get it running"
            if agent.state == "absent"
            else f"Check that {agent.title} runs"
        )
        fix.commands = [kubectl("get", "daemonsets,deployments", "--all-namespaces")]
    return fix


@fix_for(AddOnAwaited)
def mend_add_on(cause: AddOnAwaited, search: ProblemSearch) -> Fix | None:
    if cause.by_design:
        return None
    if isinstance(cause, ServerDown):
        return _restart(cause, search)
    if isinstance(cause, DeviceNotAdvertised) and cause.instead:
        summary = f"Request {listed(cause.instead, word='or')} instead, or reconfigure the plugin"
        doubt = "Only the workload's owner can say whether that device suits it."
        return Fix(kind="other-device", rank=2, summary=summary, unsimulated=[doubt])
    return mend(cause.agent, search)


def _restart(cause: ServerDown, search: ProblemSearch) -> Fix | None:
    snapshot = search.context.cluster.snapshot
    if cause.stopped and (server := snapshot.find(cause.subject)):
        fix = Fix(
            kind="scale-up",
            rank=0,
            summary=f"Scale {server.name} up from 0",
            risk="Someone stopped it on purpose: find out why first.",
            unsimulated=["Vacancy cannot call webhooks."],
        )
        return with_patch(fix, server, [Edit(("spec", "replicas"), 0, 1)], snapshot)
    # If it has causes of its own, their fixes say more.
    return None if cause.subject in search.problem.workloads else mend(cause.agent, search)


@fix_for(StartupTaintStuck)
def remove_startup_taint(cause: StartupTaintStuck, _: ProblemSearch) -> Fix | None:
    """Only where the add-on is ready, and so has merely missed its turn."""
    if cause.by_design or cause.agent.state != "ready" or not (names := cause.nodes.names):
        return None
    return Fix(
        kind="untaint",
        aim="restore",
        rank=3,
        summary=f"Remove {cause.taint} from {listed(names)} by hand",
        objects=[ObjectRef.of("Node", name) for name in names],
        commands=[kubectl("taint", "nodes", *names, f"{cause.taint}-")],
        unsimulated=["A snapshot cannot tell whether the add-on has finished its work on the node."],
        risk="Pods may start on a node that cannot serve them, and the next node may stick too.",
    )


@fix_for(FargateFailed)
def mend_fargate(cause: FargateFailed, search: ProblemSearch) -> Fix:
    unsupported = "not supported on Fargate" in cause.message
    return _recreating(
        f"Remove what Fargate does not support from {cause.subject.name}, or keep it out of the profile"
        if unsupported
        else "Check the Fargate profile's role and subnets and the account's quota, then recreate the pods",
        search,
        recreate=not unsupported,
    )


@fix_for(NoFargateProfile)
def add_fargate_profile(cause: NoFargateProfile, search: ProblemSearch) -> Fix:
    namespace = cause.subject.namespace
    return _recreating(
        f"Create a Fargate profile that selects namespace {namespace}, then recreate the pods", search
    )


def _recreating(summary: str, search: ProblemSearch, recreate: bool = True) -> Fix:
    pods = [pod for shape in search.shapes for pod in shape.pods if pod.controller and recreate][:20]
    names = [pod.name for pod in pods if pod.namespace == pods[0].namespace]
    return Fix(
        kind="fargate",
        rank=1,
        summary=summary,
        commands=[kubectl("delete", "pod", *names, namespace=pods[0].namespace)] if pods else [],
        unsimulated=["Fargate profiles are kept by AWS, outside the snapshot."],
    )
