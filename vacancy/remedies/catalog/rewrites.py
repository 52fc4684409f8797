"""Fixes for what admission put into a pod, which no edit of its template can take out."""

from msgspec.structs import replace

from vacancy.causes.families.drift import PodOutdated
from vacancy.causes.families.preemption import Preempted
from vacancy.causes.families.rewrites import RequestRewritten, SelectorImposed, VpaRaisedRequest
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.node import Namespace
from vacancy.cluster.wording import listed
from vacancy.fixes.fix import Fix
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import advise, fix_for
from vacancy.remedies.workloads import waiting_pods, with_pods_deleted

advise(PodOutdated, "Delete the waiting pod, so that it is made again from the present template.")
advise(Preempted, "Add capacity, or give the workload a priority no lower than its preemptor's.")
advise(VpaRaisedRequest, "Set maxAllowed in the VPA to what a node can give, and delete the waiting pod.")
advise(
    RequestRewritten, "Lower what the mutating webhook adds to the request, or exempt the workload from it."
)


@fix_for(SelectorImposed)
def lift_imposed_selector(cause: SelectorImposed, search: ProblemSearch) -> Fix:
    cluster, selector = search.context.cluster, listed(cause.selector)
    fix = Fix(kind="imposed-selector", rank=5, summary="", objects=[cause.subject])
    fix.unsimulated = ["Only whoever set the selector can say whether these pods may run elsewhere."]
    if not isinstance(namespace := cluster.snapshot.find(cause.subject), Namespace):
        author = "the mutating webhook" if cause.source == "webhook" else f"RuntimeClass {cause.subject.name}"
        fix.summary = f"Provide nodes with {selector}, or stop {author} from requiring that"
        return fix
    key, value = namespace.selector_note
    target = f"namespace/{namespace.name}"
    fix.summary = (
        f"Correct or remove the node selector of namespace {namespace.name}, and recreate the waiting pods"
    )
    fix.commands, fix.undo = (
        [kubectl("annotate", target, f"{key}-")],
        [kubectl("annotate", target, f"{key}={value}")],
    )
    fix.risk = "The command removes it, so every new pod of the namespace may then run on any node."
    pods = [pod for pod in waiting_pods(cause.workload, cluster) if pod.controller]
    return replace(with_pods_deleted(fix, pods), changes=[])
