"""Kueue's objects, valid against its CRDs, and the messages that its source formats."""

from tests.lab import objects as k

GPU = "nvidia.com/gpu"
NAMESPACE = "ml"
NOW, EARLIER = "2026-03-01T09:00:00Z", "2026-03-01T08:00:00Z"
REFUSED = "couldn't assign flavors to pod set main: "
SHORT = f"insufficient unused quota for {GPU} in flavor a100, 4 more needed"
ABOVE = {
    "v1beta1": f"insufficient quota for {GPU} in flavor a100, request > maximum capacity (16 > 8)",
    "v1beta2": f"insufficient quota for {GPU} in flavor a100, previously considered podsets requests (0) "
    "+ current podset request (16) > maximum capacity (8)",
}


def condition(kind, status, reason, message="", at=EARLIER):
    return {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": at}


def asking(gpus, **others):
    return {"resources": {"requests": {GPU: str(gpus), **others}, "limits": {GPU: str(gpus)}}}


def groups(flavors):
    """`flavors` gives each flavor's GPU quota, as a number or as its fields."""
    quotas = {name: q if isinstance(q, dict) else {"nominalQuota": q} for name, q in flavors.items()}
    each = [{"name": name, "resources": [{"name": GPU, **quota}]} for name, quota in quotas.items()]
    return [{"coveredResources": [GPU], "flavors": each}]


class Kueue:
    def __init__(self, version="v1beta2"):
        self.version = version

    def _object(self, kind, name, namespace=None, metadata=None, **rest):
        return k.resource(f"kueue.x-k8s.io/{self.version}", kind, name, namespace, metadata, **rest)

    def flavor(self, name, **spec):
        return self._object("ResourceFlavor", name, spec=spec)

    def cohort(self, name, flavors=None, **spec):
        return self._object(
            "Cohort", name, spec=spec | ({"resourceGroups": groups(flavors)} if flavors else {})
        )

    def cluster_queue(self, name="gpus", flavors=None, used=None, cohort=None, conditions=(), **spec):
        spec = {"namespaceSelector": {}, "resourceGroups": groups(flavors or {"a100": 8}), **spec}
        if cohort:
            spec["cohort" if self.version == "v1beta1" else "cohortName"] = cohort
        status = {"conditions": [*conditions]}
        if used is not None:
            status["flavorsReservation"] = [
                {"name": "a100", "resources": [{"name": GPU, "total": str(used)}]}
            ]
        return self._object("ClusterQueue", name, spec=spec, status=status)

    def local_queue(self, name="research", to="gpus", **spec):
        return self._object("LocalQueue", name, NAMESPACE, spec={"clusterQueue": to, **spec})

    def workload(self, owner, gpus=4, says=REFUSED + SHORT, at=EARLIER, status=None, asks=None, **spec):
        name = owner["metadata"]["name"]
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": name}
        metadata = {"creationTimestamp": at, "ownerReferences": [reference | {"controller": True}]}
        template = {"spec": {"containers": [k.container(**asking(gpus, **asks or {}))]}}
        spec = {
            "queueName": "research",
            "podSets": [{"name": "main", "count": 1, "template": template}],
            **spec,
        }
        refusal = {"conditions": [condition("QuotaReserved", "False", "Pending", says, at)]} if says else {}
        name = f"{owner['kind'].lower()}-{name}"
        return self._object("Workload", name, NAMESPACE, metadata, spec=spec, status=status or refusal)

    def job(self, name="train", gpus=4, **options):
        """A suspended Job and its Workload."""
        job = k.job(name, namespace=NAMESPACE, **asking(gpus))
        job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": options.get("queueName", "research")}
        job["spec"]["suspend"] = True
        job["status"] = {"conditions": [condition("Suspended", "True", "JobSuspended")]}
        return [job, self.workload(job, gpus, **options)]

    def reserving(self, name, gpus, checks=()):
        """The Workload of a Job that holds quota, and is admitted unless a check is not ready."""
        assignment = {"name": "main", "flavors": {GPU: "a100"}, "resourceUsage": {GPU: str(gpus)}}
        status = {
            "admission": {"clusterQueue": "gpus", "podSetAssignments": [assignment]},
            "conditions": [condition("QuotaReserved", "True", "QuotaReserved")],
            "admissionChecks": [each | {"lastTransitionTime": EARLIER} for each in checks],
        }
        return self.workload(k.job(name), gpus, status=status)


def gated(name="notebook", gpus=4, **labels):
    gates = [{"name": "kueue.x-k8s.io/admission"}]
    pod = k.pod(name, NAMESPACE, schedulingGates=gates, **asking(gpus))
    pod["metadata"] |= {
        "labels": {"kueue.x-k8s.io/queue-name": "research", **labels},
        "creationTimestamp": EARLIER,
    }
    return pod
