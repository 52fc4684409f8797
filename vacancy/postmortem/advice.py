"""What to do about each kind of cause, from the most particular to the most general."""

from collections.abc import Callable
from typing import NamedTuple

from vacancy.postmortem import material
from vacancy.postmortem.checks import Test
from vacancy.postmortem.material import Material, Setting

SOON, LATER = 7, 30  # days


class Advice(NamedTuple):
    title: str  # may name the cause's {subject}, its {workload} and the {autoscaler}
    test: Test | None = None
    days: int = SOON
    material: Callable[[Setting], Material | None] | None = None
    why: str = ""


_REVIVE = (
    Advice("Get {autoscaler} running", "autoscaler-runs", material=material.controller_repair),
    Advice(
        "Alert when {autoscaler} is missing or down",
        material=material.controller_alert,
        why="The rule also fires when the Deployment does not exist at all.",
    ),
)
_OWN_PARTS = Advice(
    "Keep the CRDs and cloud role of {autoscaler} in the same code as its controller", days=LATER
)
_CAP = Advice(
    "Reject oversized requests at admission",
    days=LATER,
    material=material.size_policy,
    why="The ceiling below is about half of this cluster's average node. Adjust it before use.",
)

# These are worth mending even when they blocked no pod.
FOR_FAULTS = {
    "autoscaler-controller-missing": _REVIVE,
    "autoscaler-crashing": _REVIVE,
    "autoscaler-crd-missing": (_OWN_PARTS,),
    "autoscaler-identity-denied": (_OWN_PARTS,),
    "autoscaler-image-drift": (
        Advice(
            "Run the image of {autoscaler} that its chart specifies",
            "finding-gone",
            why="Upgrade with --reset-then-reuse-values, since --reuse-values keeps the old chart's image.",
        ),
    ),
}

FOR_CAUSES: dict[str, tuple[Advice, ...]] = {
    "limitrange-default": (
        Advice("State requests for every container of {workload}", "requests-stated"),
        Advice(
            "Reject workloads that state no requests",
            days=LATER,
            material=material.requests_policy,
            why="It checks workloads, because a LimitRange fills in a pod before any policy sees it.",
        ),
    ),
    "copied-default-request": (
        Advice(
            "Replace the copied request with measured ones, starting where it is copied from",
            "finding-gone",
            LATER,
            material.rightsizing,
        ),
    ),
    "request-typo": (Advice("Correct the unit in the request of {workload}", "pods-run"), _CAP),
    "limit-as-request": (Advice("Give {workload} requests of its own, below its limits", "no-relapse"), _CAP),
    "init-container-request": (
        Advice("Shrink the init containers or sidecars of {workload}", "no-relapse"),
        _CAP,
    ),
    "pod-too-large": (
        Advice("Make {workload} fit the nodes on offer, or offer larger ones", "pods-run"),
        _CAP,
    ),
    "resource-not-offered": (Advice("Provide nodes that offer {subject}", "pods-run"),),
    "volume-zone": (
        Advice("Keep spare room for {workload} in its volume's zone, or replicate it", "zone-has-room"),
    ),
    "pdb-blocks-eviction": (
        Advice(
            "Let budget {subject} allow one eviction at a time", "finding-gone", SOON, material.budget_patch
        ),
        Advice("Alert on budgets that allow no eviction", material=material.budget_alert),
    ),
    "quota-exceeded": (
        Advice("Size quota {subject} for peak replicas and a rollout's surge", "no-relapse"),
        Advice("Alert when a quota is nearly used", material=material.quota_alert),
    ),
    "node-selector": (Advice("Make the node selector of {workload} match nodes that exist", "pods-run"),),
    "untolerated-taint": (Advice("Decide whether {workload} belongs on the tainted nodes", "pods-run"),),
    "topology-spread": (
        Advice("Keep room everywhere that {workload} spreads, or make its spread a preference", "no-relapse"),
    ),
    "pod-anti-affinity": (
        Advice("Give {workload} a spare node, or make its anti-affinity a preference", "no-relapse"),
    ),
    "pod-affinity": (Advice("Keep room beside the pods that {workload} needs, or relax that", "no-relapse"),),
    "host-port": (Advice("Free {workload} from its host port, or give it a spare node", "no-relapse"),),
    "pod-limit": (Advice("Raise the pod ceiling of the nodes that {workload} may use", "no-relapse"),),
    "volume-limit": (Advice("Give {workload} nodes that can attach more volumes", "no-relapse"),),
    "scheduling-gate": (Advice("Find what should lift the scheduling gate of {workload}", "pods-run"),),
    "scheduler-missing": (Advice("Run the scheduler that {workload} names, or use the default", "pods-run"),),
    "storage-class-missing": (Advice("Create StorageClass {subject}, or name one that exists", "pods-run"),),
    "claim-missing": (Advice("Create claim {subject} together with {workload}", "pods-run"),),
    "claim-unbound": (Advice("Repair the provisioning of claim {subject}", "pods-run"),),
    "stuck-starting": (Advice("Mend what keeps the placed pods of {workload} from starting", "pods-run"),),
    "terminating-pods": (
        Advice("Find why the pods that held {workload} back were slow to go", "no-relapse"),
    ),
    "node-unhealthy": (
        Advice("Repair or replace {subject}", "node-usable"),
        Advice("Have failed nodes replaced automatically", days=LATER),
    ),
    "node-cordoned": (Advice("Finish or undo the maintenance of {subject}", "node-usable"),),
    "over-requested": (
        Advice("Bring requests closer to measured usage", "finding-gone", LATER, material.rightsizing),
    ),
    "autoscaler-at-limit": (
        Advice("Raise the autoscaler's limit for {subject}, or record why it stands", "group-has-room"),
        Advice("Alert when {autoscaler} nears its limit", material=material.limit_alert),
    ),
    "autoscaler-no-matching-group": (
        Advice("Add a node group or pool that can take {workload}", "no-relapse"),
    ),
    "autoscaler-cloud-failure": (Advice("Allow more instance types and zones, and review cloud quotas"),),
    "autoscaler-none": (
        Advice(
            "Choose between an autoscaler and planned headroom for this cluster", "autoscaler-added", LATER
        ),
    ),
}

PENDING_ALERT = Advice(
    "Alert on pods that fit on no node, if nothing does yet", material=material.pending_alert
)
RELEASE_CHECK = Advice(
    "Check each release against the cluster in CI",
    days=LATER,
    material=material.release_check,
    why="It simulates the rendered manifests, and fails if their pods would not be placed.",
)
