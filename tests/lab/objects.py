"""Kubernetes manifests as plain dictionaries, with defaults that a test need not spell out."""

ZONE, HOST, POOL = "topology.kubernetes.io/zone", "kubernetes.io/hostname", "example.com/pool"
ZONES = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
DRIVER = "ebs.csi.aws.com"
NAMESPACE = "shop"

# The fake kubelet acts on these images' names.
IMAGE = "example.com/app:1"
UNPULLABLE = "example.com/unpullable:1"
CRASHING = "example.com/crashing:1"
NEVER_READY = "example.com/never-ready:1"
SLOW_TO_STOP = "example.com/slow-to-stop:1"


def resource(api_version, kind, name, namespace=None, metadata=None, **rest):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def node(name, cpu="4", memory="16Gi", pods="110", zone=ZONES[0], labels=None, taints=(), offers=None):
    room = {"cpu": cpu, "memory": memory, "pods": pods, "ephemeral-storage": "100Gi", **(offers or {})}
    labels = {HOST: name, ZONE: zone, "kubernetes.io/os": "linux", **(labels or {})}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    return resource("v1", "Node", name, None, {"labels": labels}, spec={"taints": [*taints]}, status=status)


def csi_node(name, volumes=25):
    driver = {"name": DRIVER, "nodeID": name, "topologyKeys": [ZONE], "allocatable": {"count": volumes}}
    return resource("storage.k8s.io/v1", "CSINode", name, spec={"drivers": [driver]})


def taint(key, value="", effect="NoSchedule"):
    """A taint, which also serves as the toleration of itself."""
    return {"key": key, "value": value, "effect": effect}


def container(name="app", cpu="100m", memory="128Mi", image=IMAGE, resources=None, **rest):
    requests = {kind: amount for kind, amount in (("cpu", cpu), ("memory", memory)) if amount}
    resources = {"requests": requests} if resources is None else resources
    return {"name": name, "image": image, "resources": resources, **rest}


def template(app, cpu="100m", memory="128Mi", image=IMAGE, resources=None, claims=(), **spec):
    """A pod template labelled `app`. Other keywords are fields of the pod's spec."""
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    spec = {"containers": [container("app", cpu, memory, image, resources)], "volumes": volumes, **spec}
    return {"metadata": {"labels": {"app": app}}, "spec": spec}


def pod(name, namespace=NAMESPACE, app=None, **spec):
    return resource("v1", "Pod", name, namespace, **template(app or name, **spec))


def selecting(app):
    return {"matchLabels": {"app": app}}


def workload(kind, name, namespace, pod_spec, **spec):
    spec = {"selector": selecting(name), "template": template(name, **pod_spec), **spec}
    return resource("apps/v1", kind, name, namespace, spec=spec)


def deployment(name, replicas=1, namespace=NAMESPACE, strategy=None, **spec):
    return workload("Deployment", name, namespace, spec, replicas=replicas, strategy=strategy or {})


def stateful_set(name, replicas=1, namespace=NAMESPACE, claim_templates=(), **spec):
    own = {"replicas": replicas, "serviceName": name, "volumeClaimTemplates": [*claim_templates]}
    return workload("StatefulSet", name, namespace, spec, **own)


def daemon_set(name, namespace="kube-system", **spec):
    return workload("DaemonSet", name, namespace, spec)


def job(name, parallelism=1, namespace=NAMESPACE, **spec):
    spec = {"parallelism": parallelism, "template": template(name, restartPolicy="Never", **spec)}
    return resource("batch/v1", "Job", name, namespace, spec=spec)


def service(app, namespace=NAMESPACE):
    return resource("v1", "Service", app, namespace, spec={"selector": {"app": app}, "ports": [{"port": 80}]})


def budget(app, namespace=NAMESPACE, name=None, **spec):
    spec = {"selector": selecting(app), **spec}
    return resource("policy/v1", "PodDisruptionBudget", name or app, namespace, spec=spec)


def limit_range(namespace=NAMESPACE, **limits):
    spec = {"limits": [{"type": "Container", **limits}]}
    return resource("v1", "LimitRange", "defaults", namespace, spec=spec)


def quota(hard, namespace=NAMESPACE):
    return resource("v1", "ResourceQuota", "compute", namespace, spec={"hard": hard})


def priority_class(name, value, policy="PreemptLowerPriority"):
    return resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy=policy)


def storage_class(name="gp3", mode="WaitForFirstConsumer", provisioner=DRIVER, zones=()):
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": [*zones]}]}] if zones else []
    fields = {"provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": allowed}
    return resource("storage.k8s.io/v1", "StorageClass", name, **fields)


def claim(name, storage_class="gp3", namespace=NAMESPACE, size="10Gi", mode="ReadWriteOnce", **spec):
    spec |= {
        "accessModes": [mode],
        "resources": {"requests": {"storage": size}},
        "storageClassName": storage_class,
    }
    return resource("v1", "PersistentVolumeClaim", name, namespace, spec=spec)


def volume_for(claim, zone):
    """A CSI volume reserved for `claim`, in one zone, or reachable from everywhere if `zone` is None."""
    name = f"pv-{claim['metadata']['namespace']}-{claim['metadata']['name']}"
    owner = {field: claim["metadata"].get(field) for field in ("namespace", "name", "uid")}
    spec = {
        "capacity": claim["spec"]["resources"]["requests"],
        "accessModes": claim["spec"]["accessModes"],
        "storageClassName": claim["spec"]["storageClassName"],
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "claimRef": owner,
        "nodeAffinity": zone and pinned(ZONE, zone),
    }
    return resource("v1", "PersistentVolume", name, spec=spec)


def bound_claim(name, zone, **options):
    """A claim and its volume, which the real controller binds."""
    wanted = claim(name, **options)
    return [volume_for(wanted, zone), wanted]


def node_terms(key, *values, operator="In"):
    expression = {"key": key, "operator": operator, "values": [*values]}
    return {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}


def pinned(key, value):
    return {"required": node_terms(key, value)}


def near(app, key=HOST):
    return {"podAffinity": {REQUIRED: [{"topologyKey": key, "labelSelector": selecting(app)}]}}


def apart_from(app, key=HOST):
    return {"podAntiAffinity": near(app, key)["podAffinity"]}


def spread(app, key=ZONE, **options):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return [{**rule, "labelSelector": selecting(app), **options}]
