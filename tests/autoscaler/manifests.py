"""Autoscalers as manifests, and the analysis of a cluster made of them."""

from datetime import UTC, datetime, timedelta

from tests import build
from tests.lab import objects as k
from vacancy.autoscaler.analysis import examine
from vacancy.fit.shapes import judge_waiting

NOW = datetime(2026, 3, 9, 12, tzinfo=UTC)
GROUP, POOL, TYPE = "eks.amazonaws.com/nodegroup", "karpenter.sh/nodepool", "node.kubernetes.io/instance-type"
A, B, C = k.ZONES
ROLE = "arn:aws:iam::111122223333:role/Karpenter"
ISSUER = "oidc.eks.eu-west-1.amazonaws.com/id/ABC"


def before(minutes):
    return (NOW - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def examined(*manifests, **options):
    cluster = build.cluster(*manifests, captured_at=NOW, **options)
    return examine(cluster, judge_waiting(cluster))


def prospect(*manifests, **options):
    return next(each for each in examined(*manifests, **options).prospects if "/shop/" in each.workload)


def codes(item):
    return [finding.code for finding in item.findings]


def with_meta(manifest, **metadata):
    return manifest | {"metadata": manifest["metadata"] | metadata}


def system():
    """Enough of kube-system to show that workloads were listed across the cluster."""
    return [k.node("system", taints=[k.taint("system")]), *build.deployed(dns(), "system")]


def dns():
    return k.deployment("coredns", namespace="kube-system")


def full_node(name, labels, zone=A, cpu="4", **options):
    """A node, and a pod that takes all its CPU."""
    node = k.node(name, cpu=cpu, zone=zone, labels={TYPE: "m5.xlarge", **labels}, **options)
    return [node, build.running(k.pod(f"filler-{name}", namespace="other", cpu=cpu), name)]


def waiting(replicas=1, cpu="1", **spec):
    return build.deployed(k.deployment("web", replicas, cpu=cpu, **spec), *[None] * replicas)


def bound_volume(name, zone):
    claim = with_meta(k.claim(name), uid=name, annotations={"pv.kubernetes.io/bind-completed": "yes"})
    volume = k.volume_for(claim, zone)
    return [volume, claim | {"spec": claim["spec"] | {"volumeName": volume["metadata"]["name"]}}]


def controller(name, image, state="running", labels=None, namespace="kube-system", **container):
    spec = {"containers": [k.container("controller", image=image, **container)], "serviceAccountName": name}
    deployment = k.deployment(name, 0 if state == "zero" else 1, namespace, **spec)
    deployment = with_meta(deployment, labels=labels or {})
    if state in ("zero", "pending"):
        return build.deployed(deployment, *[None] * (state == "pending"))
    *owners, pod = build.deployed(deployment, "system")
    if state == "crashing":
        status = {
            "name": "controller",
            "restartCount": 5,
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        }
        pod["status"] |= {"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [status]}
    return [*owners, pod]


def cluster_autoscaler(*flags, state="running", version="v1.32.1"):
    image = f"registry.k8s.io/autoscaling/cluster-autoscaler:{version}"
    return [
        *system(),
        *controller("cluster-autoscaler", image, state, command=["./cluster-autoscaler", *flags]),
    ]


def karpenter(state="running", tag="1.8.1", chart="karpenter-1.8.1", **variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    image = f"public.ecr.aws/karpenter/controller:{tag}"
    return [*system(), *controller("karpenter", image, state, {"helm.sh/chart": chart}, env=env)]


def group_id(name):
    return f"eks-{name}-2d4a2265-c184-5c0b-86d7-772c3e6b6014"


def group(name, nodes=1, maximum=5, minimum=0, target=None, scale_up="NoActivity", error="", lost=0, id=None):
    backoff = (
        f"\n    backoffInfo:\n      errorCode: OutOfResource\n      errorMessage: {error}" if error else ""
    )
    return f"""\
- name: {id or group_id(name)}
  health:
    status: Healthy
    nodeCounts:
      registered:
        total: {nodes}
        ready: {nodes}
        notStarted: 0
      longUnregistered: {lost}
      unregistered: 0
    cloudProviderTarget: {nodes if target is None else target}
    minSize: {minimum}
    maxSize: {maximum}
  scaleUp:
    status: {scale_up}{backoff}
  scaleDown:
    status: NoCandidates
"""


def status(*groups, age=0, health="Healthy"):
    time = before(age).replace("T", " ").replace("Z", ".12 +0000 UTC")
    head = f"time: {time}\nautoscalerStatus: Running\nclusterWide:\n  health:\n    status: {health}\n"
    text = f"{head}nodeGroups:\n{''.join(groups)}"
    return k.resource("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": text})


def event(reason, message, name="web-0", kind="Pod", source="cluster-autoscaler", age=1):
    namespace = "shop" if kind == "Pod" else ""
    about = {"kind": kind, "name": name, "namespace": namespace}
    fields = {"involvedObject": about, "source": {"component": source}, "lastTimestamp": before(age)}
    return k.resource(
        "v1", "Event", f"{name}.{reason}.{age}", "shop", reason=reason, message=message, **fields
    )


def rule(key, *values, operator="In", **rest):
    return {"key": key, "operator": operator, "values": [*values], **rest}


def condition(kind, state="True", reason="", message=""):
    return {"type": kind, "status": state, "reason": reason or kind, "message": message}


def pool(
    name="default", *rules, taints=(), labels=None, used=None, conditions=(), kind="EC2NodeClass", **spec
):
    groups = {"EC2NodeClass": "karpenter.k8s.aws", "NodeClass": "eks.amazonaws.com"}
    reference = {"group": groups.get(kind, "karpenter.azure.com"), "kind": kind, "name": "default"}
    claim = {"requirements": [*rules], "taints": [*taints], "nodeClassRef": reference}
    spec["template"] = {"metadata": {"labels": labels or {}}, "spec": claim}
    state = {"resources": used or {}, "conditions": [*conditions] or [condition("Ready")]}
    return k.resource("karpenter.sh/v1", "NodePool", name, spec=spec, status=state)


def node_class(*zones, name="default", conditions=(), **spec):
    state = {"subnets": [{"zone": zone} for zone in zones or k.ZONES], "conditions": [*conditions]}
    return k.resource("karpenter.k8s.aws/v1", "EC2NodeClass", name, spec=spec, status=state)


def node_claim(*conditions, age=1, name="default-abcde", zone=A):
    metadata = {
        "labels": {POOL: "default", TYPE: "m5.xlarge", k.ZONE: zone},
        "creationTimestamp": before(age),
    }
    return k.resource(
        "karpenter.sh/v1", "NodeClaim", name, None, metadata, status={"conditions": [*conditions]}
    )


def definitions(*names, version="v1"):
    names = names or ("nodepools.karpenter.sh", "nodeclaims.karpenter.sh", "ec2nodeclasses.karpenter.k8s.aws")
    spec = {"versions": [{"name": version, "served": True}]}
    return [
        k.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec) for name in names
    ]


def trust_policy(subject="system:serviceaccount:kube-system:karpenter", operator="StringEquals", **statement):
    allow = {
        "Effect": "Allow",
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Principal": {"Federated": f"arn:aws:iam::111122223333:oidc-provider/{ISSUER}"},
        "Condition": {operator: {f"{ISSUER}:sub": subject}},
    }
    return {"Version": "2012-10-17", "Statement": [allow | statement]}


def role(policy, arn=ROLE):
    return k.resource("vacancy/v1", "IamRole", "Karpenter", arn=arn, trustPolicy=policy)


def logged(sign, text):
    return k.resource("vacancy/v1", "LogSignal", sign, sign=sign, text=text)
