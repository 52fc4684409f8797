"""What each kind of cause teaches."""

from vacancy.postmortem.chain import factors
from vacancy.postmortem.story import Story
from vacancy.review.markup import bullets, escape, paragraphs, prompt

MOST_LESSONS = 4

# From the most particular to the most general, which is also the order in which they are told.
_LESSONS = {
    ("autoscaler-controller-missing", "autoscaler-crashing"): (
        "A broken autoscaler is silent until the moment it is needed. Its health has to be watched "
        "directly, not inferred from pods that happen to fit."
    ),
    ("limitrange-default",): (
        "Leaving out a request does not mean asking for nothing. The namespace's default fills the gap, "
        "once for every container, and no manifest shows the result."
    ),
    ("copied-default-request",): (
        "A default in a shared chart is a capacity decision made for every team that copies it. It needs "
        "a measurement behind it and an owner."
    ),
    ("volume-zone",): (
        "A zonal volume ties its pod to one zone. Room elsewhere in the cluster is no use to it, so that "
        "zone needs its own spare capacity."
    ),
    ("limit-as-request",): (
        "A limit with no request is also a request. A ceiling that was meant as generous becomes a "
        "reservation."
    ),
    ("init-container-request",): (
        "A pod reserves the most that any phase of it asks for, so a brief init container can set its "
        "size for life."
    ),
    ("request-typo",): (
        "The API server accepts any well-formed quantity, however absurd. A slip of the unit has to be "
        "caught before it is applied."
    ),
    ("pdb-blocks-eviction",): (
        "A disruption budget that spares no pod does not protect the service from maintenance. It stops "
        "the maintenance, and it shows only when a drain is under way."
    ),
    ("quota-exceeded",): (
        "A quota stops pods before they exist, so nothing is Pending and alerts on Pending pods stay "
        "quiet. A rollout needs quota for its surge as well."
    ),
    ("topology-spread",): (
        "A hard spread constraint makes the fullest zone the limit for the whole workload. It trades "
        "availability in a shortage for balance."
    ),
    ("pod-anti-affinity",): (
        "Required anti-affinity caps a workload at one replica for each usable node, so a lost node is a "
        "lost replica."
    ),
    ("autoscaler-at-limit",): (
        "An autoscaler at its maximum is a cluster of fixed size. Reaching the maximum deserves an alert "
        "before a pod has to wait."
    ),
    ("autoscaler-no-matching-group",): (
        "An autoscaler helps only the pods that one of its groups can host. A new constraint on a pod has "
        "to be checked against the groups."
    ),
    ("autoscaler-cloud-failure",): (
        "Capacity that has yet to be launched is a hope. More instance types and zones make it a better one."
    ),
    ("node-selector", "untolerated-taint", "node-cordoned", "node-unhealthy"): (
        "A workload is only as available as the set of nodes that it may use, which can be far smaller "
        "than the cluster."
    ),
    ("pod-limit",): (
        "Nodes run out of pod slots as well as CPU and memory, and capacity dashboards seldom show them."
    ),
    ("storage-class-missing", "claim-missing", "claim-unbound"): (
        "A manifest can name storage that the cluster lacks and still be accepted. The mistake shows only "
        "as a Pending pod."
    ),
    ("pod-too-large", "resource-not-offered"): (
        "More nodes of the same kind do not help a pod that fits none of them. Its size has to be checked "
        "against the node types on offer."
    ),
    ("over-requested",): (
        "Requests, not usage, decide whether a cluster is full. A dashboard that shows only usage will "
        "look calm throughout."
    ),
    ("fragmentation",): (
        "Free capacity counts only node by node. The figure to watch is the largest pod that still fits, "
        "not the total."
    ),
    ("daemonset-overhead",): (
        "Every node pays for every DaemonSet, so small nodes lose the largest share of their room."
    ),
}


def lessons(story: Story) -> str:
    codes = story.codes - {cause.code for cause in factors(story)}
    learnt = [escape(lesson) for causes, lesson in _LESSONS.items() if not codes.isdisjoint(causes)]
    return paragraphs(bullets(learnt[:MOST_LESSONS]), prompt("What went well, and where was the team lucky?"))
