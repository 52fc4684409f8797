"""Release 0.1.0 keyed a suggested action item by its title. Each moves to the key of its advice."""

import re
from typing import Any

from django.db import migrations

# A title, and its key. {} is the name that both hold.
KEYS = {
    "Get {} running": "revive {}",
    "Alert when {} is missing or down": "alert-down {}",
    "Keep the CRDs and cloud role of {} in the same code as its controller": "own-parts {}",
    "Run the image of {} that its chart specifies": "align-image {}",
    "Raise the autoscaler's limit for {}, or record why it stands": "raise-limit {}",
    "Alert when {} nears its limit": "alert-limit {}",
    "Add a node group or pool that can take {}": "add-group {}",
    "Allow more instance types and zones, and review cloud quotas": "widen-launches",
    "Choose between an autoscaler and planned headroom for this cluster": "choose-autoscaler",
    "Alert on pods that fit on no node, if nothing does yet": "alert-pending",
    "Check each release against the cluster in CI": "check-releases",
    "Keep room beside the pods that {} needs, or relax that": "room-for-affinity {}",
    "Give {} a spare node, or make its anti-affinity a preference": "room-for-anti-affinity {}",
    "Let budget {} allow one eviction at a time": "relax-budget {}",
    "Alert on budgets that allow no eviction": "alert-budgets",
    "Create claim {} together with {}": "create-claim {} {}",
    "Create StorageClass {}, or name one that exists": "create-class {}",
    "Repair the provisioning of claim {}": "repair-provisioning {}",
    "Find what should lift the scheduling gate of {}": "lift-gate {}",
    "Run the scheduler that {} names, or use the default": "run-scheduler {}",
    "Mend what keeps the placed pods of {} from starting": "mend-start {}",
    "Decide whether {} belongs on the tainted nodes": "decide-toleration {}",
    "Finish or undo the maintenance of {}": "end-maintenance {}",
    "Repair or replace {}": "repair-node {}",
    "Have failed nodes replaced automatically": "replace-failed-nodes",
    "Raise the pod ceiling of the nodes that {} may use": "raise-pod-limit {}",
    "Free {} from its host port, or give it a spare node": "free-host-port {}",
    "Size quota {} for peak replicas and a rollout's surge": "size-quota {}",
    "Alert when a quota is nearly used": "alert-quota",
    "State requests for every container of {}": "state-requests {}",
    "Reject workloads that state no requests": "require-requests",
    "Give {} requests of its own, below its limits": "own-requests {}",
    "Reject oversized requests at admission": "cap-requests",
    "Shrink the init containers or sidecars of {}": "shrink-init {}",
    "Make {} fit the nodes on offer, or offer larger ones": "fit-nodes {}",
    "Provide nodes that offer {}": "offer-resource {}",
    "Bring requests closer to measured usage": "rightsize",
    "Replace the copied request with measured ones, starting where it is copied from": (
        "replace-copied-request"
    ),
    "Make the node selector of {} match nodes that exist": "match-selector {}",
    "Keep room everywhere that {} spreads, or make its spread a preference": "room-for-spread {}",
    "Find why the pods that held {} back were slow to go": "slow-termination {}",
    "Correct the unit in the request of {}": "correct-unit {}",
    "Keep spare room for {} in its volume's zone, or replicate it": "room-in-zone {}",
    "Give {} nodes that can attach more volumes": "more-attachments {}",
}


def moved(title: str) -> str:
    for form, key in KEYS.items():
        if found := re.fullmatch("(.*)".join(map(re.escape, form.split("{}"))), title):
            return key.format(*found.groups())
    return title


def move_keys(apps: Any, schema_editor: Any) -> None:
    items = apps.get_model("postmortems", "ActionItem").objects
    for title in set(items.exclude(key="").values_list("key", flat=True)):
        items.filter(key=title).update(key=moved(title))


class Migration(migrations.Migration):
    dependencies = [("postmortems", "0001_initial")]

    operations = [migrations.RunPython(move_keys, migrations.RunPython.noop)]
