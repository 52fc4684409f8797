"""A cluster with one fault of each kind that `kubectl describe` can show."""

from tests.corpus import CANARY
from tests.lab import objects as k

DESCRIBED = (
    "namespaces,nodes,pods,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,"
    "persistentvolumeclaims,persistentvolumes,storageclasses,priorityclasses,resourcequotas,limitranges,"
    "poddisruptionbudgets,services"
)


def incident():
    secretive = k.container(cpu="2500m", env=[{"name": "KEY", "value": CANARY}], args=[CANARY])
    dedicated = k.taint("dedicated", "gpu")
    nightly = {"schedule": "0 3 * * *", "suspend": True, "jobTemplate": {"spec": k.job("nightly")["spec"]}}
    waiting = k.job("waiting", 2)
    waiting["spec"] |= {"suspend": True, "completions": 4}
    locked = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    return [
        k.node("a", zone=k.ZONES[0]),
        k.node("b", zone=k.ZONES[1]),
        k.node("gpu", zone=k.ZONES[1], taints=[dedicated]),
        k.resource("v1", "Namespace", "locked", metadata=locked),
        k.priority_class("low", -5, "Never"),
        k.daemon_set("logs", tolerations=[dedicated], nodeSelector={k.ZONE: k.ZONES[1]}),
        k.deployment("web", 3, containers=[secretive], initContainers=[k.container("setup")]),
        k.service("web"),
        k.budget("web", minAvailable="100%"),
        k.deployment("legacy", 2, "locked", strategy={"type": "Recreate"}),
        k.quota({"requests.cpu": "1", "pods": "10"}, "ml"),
        k.limit_range("ml", default={"cpu": "600m"}, max={"cpu": "2"}),
        k.deployment("trainer", 3, "ml", resources={"requests": {"memory": "1Gi"}}),
        k.storage_class(zones=k.ZONES),
        *k.bound_claim("data", k.ZONES[2]),
        k.deployment("db", claims=["data"]),
        k.stateful_set("queue", 2, claim_templates=[{"metadata": {"name": "log"}, "spec": _claim("gone")}]),
        k.job("picky", nodeSelector={"disk": "ssd"}, priorityClassName="low"),
        waiting,
        k.resource("batch/v1", "CronJob", "nightly", k.NAMESPACE, spec=nightly),
    ]


def _claim(storage_class):
    return k.claim("log", storage_class)["spec"]
