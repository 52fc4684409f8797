"""Each cloud's own commands for the size of a group of nodes."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from vacancy.cluster.kubectl import CONTEXT, kubectl
from vacancy.cluster.node import Node
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot

_CLUSTER = '"${CLUSTER_NAME:?}"'
_MANAGEMENT = '"${MANAGEMENT_CONTEXT:?}"'
MACHINE_GROUP = re.compile(r"(Machine\w+)/([\w.-]+)/(\w[\w.-]*)")


@dataclass(frozen=True)
class GroupCommands:
    """`maximum` and `size` end where the number goes."""

    maximum: str
    size: str
    resizes_while_autoscaled: bool = True
    per_zone: bool = False  # the numbers are of each zone
    suffix: str = ""  # of `maximum`
    warning: str = "If Terraform or a --nodes flag sets this maximum, change it there too."


def resize_command(model: Node, added: int, snapshot: Snapshot) -> str:
    """For a pool that no autoscaler manages; "" unless its labels show which cloud it is in."""
    if not (cloud := commands_for("", model, 0)):
        return ""
    pool = model.pool
    zones = Counter(node.zone for node in snapshot.all(Node) if node.pool == pool)
    return f"{cloud.size}{(zones[model.zone] if cloud.per_zone else zones.total()) + added}"


def commands_for(group_id: str, model: Node | None, minimum: int) -> GroupCommands | None:
    """None unless the group's id or nodes show which cloud it is in."""
    labels = model.labels if model else {}
    if name := labels.get("eks.amazonaws.com/nodegroup"):
        update = (
            f"aws eks update-nodegroup-config --cluster-name {_CLUSTER} {_option('nodegroup-name', name)}"
        )
        return GroupCommands(f"{update} --scaling-config maxSize=", f"{update} --scaling-config desiredSize=")
    if model and (name := labels.get("cloud.google.com/gke-nodepool")):
        return None if on_autopilot(model) else _gke(name)
    if name := labels.get("kubernetes.azure.com/agentpool"):
        scope = f'--resource-group "${{RESOURCE_GROUP:?}}" --cluster-name {_CLUSTER} {_option("name", name)}'
        bounds = f"--update-cluster-autoscaler --min-count {minimum} --max-count "
        return GroupCommands(
            f"az aks nodepool update {scope} {bounds}", f"az aks nodepool scale {scope} --node-count ", False
        )
    if machines := MACHINE_GROUP.fullmatch(group_id):
        openshift = model.metadata.annotations.openshift_machine if model else "openshift" in machines[2]
        return _openshift(*machines.groups()[1:]) if openshift else _cluster_api(*machines.groups())
    if group_id and model and model.spec.provider_id.startswith("aws:"):
        update = f"aws autoscaling update-auto-scaling-group {_option('auto-scaling-group-name', group_id)}"
        return GroupCommands(f"{update} --max-size ", f"{update} --desired-capacity ")
    return None


def on_autopilot(node: Node) -> bool:
    """GKE alone manages such a node's pool."""
    return node.name.startswith("gk3-")


def tag_command(group_id: str, tags: Mapping[str, str]) -> str:
    """For an EC2 Auto Scaling group. A value of the form $NAME is left to the shell."""
    start = f"ResourceId={group_id},ResourceType=auto-scaling-group,PropagateAtLaunch=false"
    words = (
        shlex.quote(f"{start},Key={key},Value=")
        + (f'"${{{value[1:]}:?}}"' if re.fullmatch(r"\$NODE_\w+", value) else shlex.quote(value))
        for key, value in tags.items()
    )
    return f"aws autoscaling create-or-update-tags --tags {' '.join(words)}"


def _gke(pool: str) -> GroupCommands:
    # `clusters update` would replace the pool's other autoscaling settings; this keeps them.
    name, location = shlex.quote(pool.lstrip("-")), '--location "${CLUSTER_LOCATION:?}"'
    return GroupCommands(
        f"gcloud container node-pools update {name} --cluster {_CLUSTER} {location} "
        "--enable-autoscaling --max-nodes ",
        f"gcloud container clusters resize {_CLUSTER} {location} --node-pool {name} --num-nodes ",
        resizes_while_autoscaled=False,
        per_zone=True,
        warning="This is the maximum in each zone. If the pool has a total instead, raise --total-max-nodes.",
    )


def _openshift(namespace: str, name: str) -> GroupCommands:
    """Its operator reverts a MachineSet's annotation to what the MachineAutoscaler says."""
    query = f'jsonpath={{.items[?(@.spec.scaleTargetRef.name=="{name}")].metadata.name}}'
    resource = "machineautoscalers.autoscaling.openshift.io"
    find = kubectl("get", resource, "-o", query, namespace=namespace)
    patch = kubectl("patch", resource, namespace=namespace)
    return GroupCommands(
        f"""{patch} "$({find})" --type=merge -p '{{"spec":{{"maxReplicas":""",
        kubectl("scale", f"machinesets.machine.openshift.io/{name}", "--replicas=", namespace=namespace),
        suffix="}}'",
        warning="",
    )


def total_commands(autoscaler: ObjectRef, flag: str, most: int) -> list[str]:
    """For a cluster-wide limit. OpenShift writes the flags from a ClusterAutoscaler, and reverts any edit."""
    limits = {
        "max-nodes-total": {"maxNodesTotal": most},
        "cores-total": {"cores": {"max": most}},
        "memory-total": {"memory": {"max": most}},
    }
    if autoscaler.key != "openshift-machine-api/cluster-autoscaler-default" or flag not in limits:
        return []
    patch = json.dumps({"spec": {"resourceLimits": limits[flag]}}, separators=(",", ":"))
    return [
        kubectl("patch", "clusterautoscalers.autoscaling.openshift.io/default", "--type=merge", "-p", patch)
    ]


def _cluster_api(kind: str, namespace: str, name: str) -> GroupCommands:
    target = f"{kind.lower()}.cluster.x-k8s.io/{name}"
    note = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size="
    maximum, size = (
        kubectl(*words, namespace=namespace).replace(CONTEXT, _MANAGEMENT)
        for words in (("annotate", "--overwrite", target, note), ("scale", target, "--replicas="))
    )
    warning = (
        "MANAGEMENT_CONTEXT is the cluster that holds Cluster API's objects, which is usually another one."
    )
    return GroupCommands(maximum, size, warning=warning)


def _option(name: str, value: str) -> str:
    return shlex.quote(f"--{name}={value}")
