"""Fixes for pods that get no sandbox, and for nodes that cannot start pods."""

from vacancy.causes.families.kubelet import StuckStarting
from vacancy.causes.families.sandbox import (
    NetworkFailing,
    RuntimeFailing,
    SandboxRefused,
    TinyMemoryLimit,
)
from vacancy.causes.families.servers import ServerDown, network_agent
from vacancy.causes.families.typos import meant_memory
from vacancy.causes.starting import NodeFailure
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import show
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import MEMORY, ResourceList
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Fix
from vacancy.fixes.patch import edits_of
from vacancy.remedies.catalog.templates import (
    NO_KUBELET,
    by_hand,
    holder_of,
    pods_of,
    with_template,
)
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for
from vacancy.remedies.workloads import deletions
from vacancy.simulate.changes import Cordon, Evict, SetRequests
from vacancy.simulate.edits import pod_spec
from vacancy.simulate.slips import negligible_memory

_MOST_CORDONS = 3


def pods_on(node: str) -> str:
    return kubectl(
        "get", "pods", "--all-namespaces", "-o", "wide", "--field-selector", f"spec.nodeName={node}"
    )


@fix_for(NodeFailure)
def cordon(cause: NodeFailure, search: ProblemSearch) -> Fix | None:
    """Only while few nodes fail. Where most do, it would just move the pods onto others that will."""
    if not (isinstance(cause, NetworkFailing) or (isinstance(cause, RuntimeFailing) and not cause.handler)):
        return None  # the node is sound for other pods, and nothing shows that another has what these need
    nodes = search.context.cluster.nodes.items
    usable = {node.name for node in nodes if node.ready and not node.spec.unschedulable}
    movable = [pod for pod in pods_of(cause, search) if pod.controller and not pod.daemon]
    failing = [name for name in cause.nodes if name in usable]
    if not (movable and failing) or len(failing) > min(_MOST_CORDONS, len(usable) - len(failing)):
        return None
    return Fix(
        kind="cordon",
        aim="restore",
        rank=1,
        summary=f"Cordon {listed(failing)}, and delete the stuck pods so that they start elsewhere",
        objects=[*(ObjectRef.of("Node", name) for name in failing), *(pod.ref for pod in movable)],
        changes=[*map(Cordon, failing), *(Evict(pod.key) for pod in movable)],
        commands=[kubectl("cordon", *failing), *deletions(movable)],
        undo=[kubectl("uncordon", *failing)],
        risk="Pods that run there stay. Uncordon it once it is mended.",
        unsimulated=[
            "The other nodes have room, but the snapshot does not show that they are free of the fault."
        ],
    )


@fix_for(NetworkFailing)
def mend_network(cause: NetworkFailing, search: ProblemSearch) -> Fix | None:
    if search.has(ServerDown):
        return None
    state, plugin = search.context.state, cause.plugin or "the network plugin"
    agent = state.snapshot.get(Pod, network_agent(cause, state).pod.key)
    more = (
        "add a subnet or use prefix delegation, or lower maxPods to what the instance type can address"
        if cause.plugin == "aws-cni"
        else "widen the pod range, release leaked addresses, or lower maxPods to fit the range"
    )
    summary = {
        "addresses": f"Give {cause.where} more pod IP addresses: {more}",
        "not-ready": f"Install {plugin} on {cause.where}, or get its agent running there",
        "credentials": f"Restart the agent of {plugin} on {cause.where}, which renews its token",
        "agent": f"Get the agent of {plugin} running on {cause.where}",
        "other": f"Find the failure in the log of {plugin} on {cause.where}",
    }[cause.fault]
    fix = Fix(
        kind="mend-network", summary=summary, commands=[pods_on(cause.nodes[0])], unsimulated=[NO_KUBELET]
    )
    if agent:
        logs = kubectl("logs", agent.name, "--all-containers", "--tail=100", namespace=agent.namespace)
        fix.objects, fix.commands = (
            [agent.ref],
            deletions([agent]) if cause.fault == "credentials" else [logs],
        )
        fix.rank = 0 if cause.fault == "credentials" else fix.rank
    return fix


@fix_for(RuntimeFailing)
def mend_runtime(cause: RuntimeFailing, _: ProblemSearch) -> Fix:
    summary = f"Restart the container runtime on {cause.where}, and replace a node that still fails"
    if cause.disk_full:
        summary = f"Free disk space on {cause.where}, or use nodes with a larger disk"
    if cause.pause_image:
        summary = f"Let {cause.where} pull the runtime's sandbox image, or replace the node"
    if cause.cut_off:
        summary = f"Check that the kubelet on {cause.where} reaches the API server, and restart it if so"
    if cause.handler:
        summary = (
            f"Configure handler {cause.handler} on {cause.where}, or give its RuntimeClass a node selector"
        )
    commands = [show(cause.subject, verb="describe")]
    return Fix(
        kind="mend-runtime",
        summary=summary,
        objects=[cause.subject],
        commands=commands,
        unsimulated=[NO_KUBELET],
    )


@fix_for(SandboxRefused)
def mend_setting(cause: SandboxRefused, search: ProblemSearch) -> Fix:
    what = "Raise the memory limit" if cause.starved else "Correct the setting that the error names"
    fix = Fix(kind="mend-template", summary=f"{what} in {cause.subject.name}", unsimulated=[NO_KUBELET])
    return by_hand(fix, cause.subject, search)


@fix_for(TinyMemoryLimit)
def correct_limit(cause: TinyMemoryLimit, search: ProblemSearch) -> Fix:
    fix = Fix(
        kind="correct-request",
        rank=0,
        summary=f"Correct the memory of {cause.subject.name} from {cause.written} to {cause.likely}",
        objects=[cause.subject],
        risk="Confirm that this is the figure meant.",
        unsimulated=[NO_KUBELET],
    )
    if not (item := holder_of(cause.subject, search)):
        return fix
    changes = [
        SetRequests(
            item.ref, _corrected(each.resources.requests), each.name, _corrected(each.resources.limits)
        )
        for _, _, each in pod_spec(item).indexed()
    ]
    edits = edits_of(item, [each for each in changes if each.requests or each.limits])
    return with_template(fix, item, edits, search, pods_of(cause, search)) if edits else fix


def _corrected(written: ResourceList) -> dict[str, str]:
    return {MEMORY: meant_memory(written[MEMORY])} if negligible_memory(written.get(MEMORY, 0)) else {}


@fix_for(StuckStarting)
def ask_the_kubelet(cause: StuckStarting, search: ProblemSearch) -> Fix | None:
    pods = pods_of(cause, search)[:1]
    if cause.explained or not pods:
        return None
    if cause.node_gone:
        summary = f"If the template of {cause.subject.name} names node {cause.node}, remove its nodeName"
        doubt = "Kubernetes deletes such a pod within minutes, and its replacement is not simulated."
        return by_hand(Fix(kind="mend-template", summary=summary, unsimulated=[doubt]), cause.subject, search)
    summary = f"Capture the pod's events, or read the kubelet's log on {cause.node}"
    if cause.pulling:
        summary = f"Let the pull finish, or check the disk of {cause.node} and its link to the registry"
    return Fix(
        kind="manual",
        rank=8,
        summary=summary,
        objects=[pods[0].ref],
        commands=[show(pods[0].ref, verb="describe")],
        unsimulated=["The snapshot does not show what the kubelet is waiting for."],
    )
