"""What to do where there is nothing to simulate, or where no simulated fix works. Never called proven."""

from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.reference import ObjectRef
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.remedy import Remedy

# In the order in which a person should rule them out.
_ADVICE = {
    "claim-missing": "Create the missing claim, or correct its name in the workload.",
    "storage-class-missing": "Create the StorageClass that the claim names.",
    "claim-unbound": "Find out from the claim's events why it has no volume.",
    "volume-in-use": "Stop the pod that holds the volume, or give this one a volume of its own.",
    "scheduling-gate": "Find out why the controller that set the gate has not removed it.",
    "scheduler-missing": "Start the scheduler that the pod names, or remove schedulerName.",
    "quota-exceeded": "Raise the quota, or make the pods meet it.",
    "pdb-blocks-eviction": "Make the budget's pods ready, and give them somewhere to go.",
    "request-typo": "Correct the unit of the request.",
    "resource-not-offered": "Add nodes that offer the resource, with their device plugin.",
    "pod-too-large": "Add a larger node, or lower the request.",
    "node-unhealthy": "Repair or replace the unhealthy node.",
    "terminating-pods": "Find what holds the terminating pods: a finalizer, or a silent kubelet.",
    "volume-zone": "Restore capacity where the volume is.",
    "node-selector": "Add a node with the labels that the pod selects, or correct its selector.",
    "untolerated-taint": "Add nodes without the taint, or tolerate it if the pod belongs there.",
    "node-cordoned": "Uncordon the node once its maintenance is done.",
    "host-port": "Free the host port, or add a node.",
    "topology-spread": "Add capacity in the domain that must take the next pod.",
    "pod-anti-affinity": "Add a node in a domain that the pod does not avoid.",
    "pod-affinity": "Start the pods that this one must run beside.",
    "volume-limit": "Add a node that can attach more volumes.",
    "pod-limit": "Add a node, or raise the kubelet's pod limit.",
    "insufficient-resource": "Add capacity, or lower requests.",
    "stuck-starting": "Read the pod's events: it has a node, so capacity is not the fault.",
    "kubelet-rejected": "Delete the rejected pod, and create it again if no controller does.",
}


_WHY_NO_ROOM = {"request-typo", "resource-not-offered", "pod-too-large", "terminating-pods"}
MOST_ADVICE = 3


def manual(search: ProblemSearch) -> list[Remedy]:
    implied = {"insufficient-resource"} if search.codes & _WHY_NO_ROOM else set()
    implied |= {"pod-too-large"} if "request-typo" in search.codes else set()
    codes = [code for code in _ADVICE if code in search.codes - implied][:MOST_ADVICE]
    if not codes:
        return []
    subject = ObjectRef(next(cause.subject for cause in search.causes if cause.code == codes[0]))
    look = [kubectl("describe", f"{subject.kind.lower()}/{subject.name}", namespace=subject.namespace)]
    remedy = Remedy(
        problem=search.problem.id,
        kind="manual",
        aim="root",
        summary=" ".join(_ADVICE[code] for code in codes),
        objects=[subject],
        unsimulated=["This is general advice: no simulation shows that it is enough."],
        verify=(look if subject.qualified_kind in KINDS else []) + search.verification(),
    )
    return [remedy]
