"""Write a large, nearly full cluster the way `kubectl get ... -A -o json` prints it.

usage: python -m tests.lab.large_cluster NODES SEED > snapshot.json

Each node carries 30 pods of realistic size. One pod per 5 nodes is unplaced, in
workloads of 5 replicas that all differ. 5000 nodes is Kubernetes' supported maximum.
"""

import json
import random
import sys
import textwrap
import uuid

from tests.lab.objects import HOST, POOL, ZONE, ZONES, apart_from, resource, spread

VERSION, CREATED = "v1.33.4", "2026-03-01T08:00:00Z"
POOLS = [f"pool-{i}" for i in range(10)]
PODS_PER_NODE = 30


def node(index):
    name, pool = f"node-{index:05}", POOLS[index % len(POOLS)]
    labels = {HOST: name, ZONE: ZONES[index % 3], POOL: pool, "eks.amazonaws.com/nodegroup": pool}
    room = {"cpu": "15890m", "memory": "62000Mi", "pods": "110", "ephemeral-storage": "76224326324"}
    taints = [{"key": "dedicated", "value": pool, "effect": "NoSchedule"}] if pool in POOLS[8:] else []
    images = [
        {"names": [f"registry.example.com/service-{i}:1.4.2"], "sizeBytes": 10**8 + i} for i in range(25)
    ]
    status = {
        "capacity": room,
        "allocatable": room,
        "images": images,
        "nodeInfo": {"kubeletVersion": VERSION},
        "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": CREATED}],
    }
    return resource("v1", "Node", name, metadata={"labels": labels}, spec={"taints": taints}, status=status)


def placement_rules(rng, app, share):
    rules = {"affinity": apart_from(app), "topologySpreadConstraints": spread(app)}
    return {name: rule for name, rule in rules.items() if rng.random() < share}


def pod(app, namespace, cpu, memory, rules, running):
    """A workload's pod, with @NAME@, @UID@ and @NODE@ left to fill in."""
    probe = {
        "httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"},
        "periodSeconds": 10,
        "timeoutSeconds": 1,
    }
    containers = [
        {
            "name": name,
            "image": f"registry.example.com/{name}:1.4.2",
            "imagePullPolicy": "IfNotPresent",
            "resources": {"requests": {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}},
            "env": [{"name": f"SETTING_{i}", "value": f"{app}.{namespace}.svc:{i}"} for i in range(5)],
            "readinessProbe": probe,
            "terminationMessagePath": "/dev/termination-log",
            "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": True}],
        }
        for name, millicores, mebibytes in [(app, cpu, memory), ("proxy", 50, 64)]
    ]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-7d94f6b5c", "controller": True}
    metadata = {
        "uid": "@UID@",
        "creationTimestamp": CREATED,
        "labels": {"app": app, "pod-template-hash": "7d94f6b5c"},
        "ownerReferences": [owner | {"uid": str(uuid.uuid5(uuid.NAMESPACE_DNS, app))}],
    }
    spec = {
        "containers": containers,
        "volumes": [{"name": "config", "configMap": {"name": app}}],
        "priority": 0,
        **rules,
    }
    status = {"phase": "Pending", "qosClass": "Burstable"}
    if running:
        spec["nodeName"] = "@NODE@"
        status |= {
            "phase": "Running",
            "startTime": CREATED,
            "conditions": [
                {"type": kind, "status": "True", "lastTransitionTime": CREATED}
                for kind in ("Initialized", "Ready", "PodScheduled")
            ],
            "containerStatuses": [
                {
                    "name": c["name"],
                    "image": c["image"],
                    "imageID": "",
                    "containerID": "containerd://@UID@",
                    "ready": True,
                    "restartCount": 0,
                    "state": {"running": {"startedAt": CREATED}},
                }
                for c in containers
            ],
        }
    return resource("v1", "Pod", "@NAME@", namespace, metadata=metadata, spec=spec, status=status)


def printed(obj):
    return textwrap.indent(json.dumps(obj, indent=4, sort_keys=True), " " * 8)


def objects(nodes, seed):
    """Yield each object as kubectl prints it inside a List."""
    rng = random.Random(seed)

    def replicas(template, places):
        text, owner = printed(template), template["metadata"]["ownerReferences"][0]["name"]
        for place in places:
            uid = str(uuid.UUID(int=rng.getrandbits(128)))
            yield (
                text.replace("@NAME@", f"{owner}-{uid[:8]}")
                .replace("@UID@", uid)
                .replace("@NODE@", f"node-{place:05}")
            )

    yield from (printed(resource("v1", "Namespace", f"team-{i}")) for i in range(50))
    yield from (printed(node(i)) for i in range(nodes))
    free, apps = [15890] * nodes, 0
    tolerant = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
    for layer in range(PODS_PER_NODE):
        order = rng.sample(range(nodes), nodes)
        for start in range(0, nodes, 25):
            places, app = order[start : start + 25], f"service-{apps}"
            fair = min(free[p] for p in places) // (PODS_PER_NODE - layer)
            cpu = max(10, int(fair * rng.uniform(0.6, 1.0 if layer > 25 else 1.4)) // 10 * 10 - 50)
            for place in places:
                free[place] -= cpu + 50
            rules = placement_rules(rng, app, 0.15) | tolerant
            yield from replicas(pod(app, f"team-{apps % 50}", cpu, cpu * 3, rules, running=True), places)
            apps += 1
    for index in rng.sample(range(apps), nodes // 25):
        app = f"service-{index}"
        rules = placement_rules(rng, app, 0.5) | (
            {"nodeSelector": {POOL: rng.choice(POOLS)}} if rng.random() < 0.4 else {}
        )
        template = pod(
            app,
            f"team-{index % 50}",
            max(free) + rng.randrange(0, 3000, 10),
            rng.randrange(512, 20000, 64),
            rules,
            running=False,
        )
        template["metadata"]["labels"]["pod-template-hash"] = "5c8b249fd"
        template["metadata"]["ownerReferences"][0] |= {
            "name": f"{app}-5c8b249fd",
            "uid": str(uuid.UUID(int=index)),
        }
        yield from replicas(template, [0] * 5)


def write(stream, nodes, seed):
    stream.write('{\n    "apiVersion": "v1",\n    "items": [\n')
    for position, item in enumerate(objects(nodes, seed)):
        stream.write(f",\n{item}" if position else item)
    stream.write(
        '\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n'
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    write(sys.stdout, int(sys.argv[1]), int(sys.argv[2]))
