"""Manifests for Dynamic Resource Allocation, as in `objects`."""

from tests.lab import objects as k

API, DRIVER = "resource.k8s.io/v1", "gpu.example.com"
ATTRIBUTES = f"device.attributes['{DRIVER}']"
LARGE = f"device.capacity['{DRIVER}'].memory.compareTo(quantity('80Gi')) >= 0"


def cel(expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def only_node(name):
    field = {"key": "metadata.name", "operator": "In", "values": [name]}
    return {"nodeSelectorTerms": [{"matchFields": [field]}]}


def device(name, attributes=None, **capacity):
    """Attributes are typed by their values, and by their names for versions."""

    def typed(key, value):
        is_version = key.endswith(("Version", "Capability"))
        return {"version" if is_version else {str: "string", int: "int", bool: "bool"}[type(value)]: value}

    return {
        "name": name,
        "attributes": {key: typed(key, value) for key, value in (attributes or {}).items()},
        "capacity": {key: {"value": value} for key, value in capacity.items()},
    }


def gpus(count, memory="80Gi", **attributes):
    return [device(f"gpu-{i}", {"index": i, **attributes}, memory=memory) for i in range(count)]


def resource_slice(node, devices, slices=1, **spec):
    pool = {"name": node, "generation": 1, "resourceSliceCount": slices}
    spec = {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices, **spec}
    return k.resource(API, "ResourceSlice", f"{node}-{'gpus' if devices else 'counters'}", spec=spec)


def device_class(name="gpu", **spec):
    return k.resource(
        API, "DeviceClass", name, spec={"selectors": cel([f"device.driver == '{DRIVER}'"]), **spec}
    )


def ask(count=1, *selectors, **fields):
    """One request's `exactly`."""
    return {"deviceClassName": "gpu", "count": count, "selectors": cel(selectors), **fields}


def claim_spec(*asks, constraints=()):
    requests = [{"name": f"r{i}", "exactly": each} for i, each in enumerate(asks)]
    return {"devices": {"requests": requests, "constraints": [*constraints]}}


def template(name, *asks, namespace=k.NAMESPACE, **options):
    return k.resource(
        API, "ResourceClaimTemplate", name, namespace, spec={"spec": claim_spec(*asks, **options)}
    )


def claim(name, *asks, namespace=k.NAMESPACE, **options):
    return k.resource(API, "ResourceClaim", name, namespace, spec=claim_spec(*asks, **options))


def allocated(name, node, devices, *pods, namespace=k.NAMESPACE):
    """A claim that holds these devices of a node for the pods of these names."""
    results = [{"request": "r0", "driver": DRIVER, "pool": node, "device": each} for each in devices]
    status = {
        "allocation": {"devices": {"results": results}, "nodeSelector": only_node(node)},
        "reservedFor": [{"resource": "pods", "name": pod} for pod in pods],
    }
    return claim(name, ask(len(devices)), namespace=namespace) | {"status": status}


def from_template(name):
    return [{"name": "gpu", "resourceClaimTemplateName": name}]


def named(name):
    return [{"name": "gpu", "resourceClaimName": name}]
