"""A cluster as production has it: many small workloads, all different, each with a budget and a spread."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.shapes import Object
from tests.lab import objects as k

BORN, SINCE, NOW = "2026-02-01T08:00:00Z", "2026-03-09T11:30:00Z", "2026-03-09T12:00:00Z"
_HASH = {"pod-template-hash": "7d94f6b5c"}
_CPU, _FILL, _WORKLOADS_PER_NODE, _REPLICAS = 15890, 0.8, 5, 4
_NODE_CLASS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}


def thing(
    api: str, kind: str, name: str, namespace: str = "", metadata: Object | None = None, **rest: object
) -> Object:
    identity = {"uid": f"{kind}-{namespace}-{name}", "creationTimestamp": BORN}
    made: Object = k.resource(api, kind, name, namespace, identity | (metadata or {}), **rest)
    return made


def reference(item: Object) -> Object:
    meta = item["metadata"]
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": meta["name"], "uid": meta["uid"]}


def owned_by(owner: Object) -> Object:
    return {"ownerReferences": [reference(owner) | {"controller": True}]}


def condition(kind: str, status: object = True, since: str = BORN, **more: str) -> Object:
    return {"type": kind, "status": str(status), "lastTransitionTime": since, **more}


def deployment(
    template: Object, namespace: str, places: Sequence[str], lost: Sequence[str] = ()
) -> list[Object]:
    """With its ReplicaSet and pods. A place of "" leaves a pod waiting. Those on `lost` nodes linger."""
    app, ready = template["metadata"]["labels"]["app"], sum(map(bool, places))
    counts = {"replicas": len(places), "updatedReplicas": len(places)}
    fields = {
        "spec": {"replicas": len(places), "selector": k.selecting(app), "template": template},
        "status": counts | {"readyReplicas": ready, "availableReplicas": ready},
    }
    revision = {"annotations": {"deployment.kubernetes.io/revision": "1"}}
    parent = thing("apps/v1", "Deployment", app, namespace, revision, **fields)
    metadata = owned_by(parent) | revision | {"labels": {"app": app} | _HASH}
    owner = thing(
        "apps/v1", "ReplicaSet", f"{app}-{_HASH['pod-template-hash']}", namespace, metadata, **fields
    )
    pods = (_pod(owner, number, node, node in lost) for number, node in enumerate([*places, *lost]))
    return [parent, owner, *pods]


def _pod(owner: Object, number: int, node: str, lost: bool) -> Object:
    template, meta = owner["spec"]["template"], owner["metadata"]
    metadata = owned_by(owner) | {"labels": template["metadata"]["labels"] | _HASH}
    status = {"phase": "Running", "conditions": [condition("PodScheduled"), condition("Ready", not lost)]}
    if lost:
        metadata["deletionTimestamp"] = SINCE
    if not node:
        metadata["creationTimestamp"] = SINCE
        status = {
            "phase": "Pending",
            "conditions": [condition("PodScheduled", False, SINCE, reason="Unschedulable")],
        }
    spec = template["spec"] | ({"nodeName": node} if node else {})
    return thing(
        "v1", "Pod", f"{meta['name']}-{number:05}", meta["namespace"], metadata, spec=spec, status=status
    )


@dataclass
class Production:
    nodes: int
    seed: int
    problems: int = 0  # Deployments that are stuck, each for a reason of its own
    pending: int = 0  # Deployments with one pod, too large for any node's free room
    pools: int = 0  # Karpenter NodePools
    at_limit: bool = True  # whether those are full
    zone_down: bool = False  # one zone is NotReady, and its pods' replacements wait
    refill: bool = False  # the replacements first take what room the other zones have

    def __post_init__(self) -> None:
        self.namespaces = [f"team-{number}" for number in range(self.nodes * 3 // 10)]
        self._free = [_CPU] * self.nodes

    def name(self, node: int) -> str:
        return f"node-{node % self.nodes:05}"

    def namespace(self, number: int) -> str:
        return self.namespaces[number % len(self.namespaces)]

    def objects(self) -> Iterator[Object]:
        yield from (thing("v1", "Namespace", name) for name in ("kube-system", *self.namespaces))
        yield from map(self._node, range(self.nodes))
        for number, (cpu, places) in enumerate(self._placements()):
            yield from self._workload(number, cpu, places)
        for number in range(self.pending):
            cpu = min(max(self._free) + 200 + number * 7, 15500)
            template = k.template(f"big-{number}", f"{cpu}m", f"{1000 + number * 16}Mi")
            yield from deployment(template, self.namespace(number), [""])
        for number in range(self.problems):
            selector = {"nodeSelector": {f"example.invalid/feature-{number}": "yes"}}
            template = k.template(
                f"stuck-{number}", **selector if number % 2 else {"claims": [f"data-{number}"]}
            )
            yield from deployment(template, self.namespace(number), ["", ""])
        yield from self._karpenter() if self.pools else ()

    def _is_down(self, node: int) -> bool:
        return self.zone_down and node % 3 == 0

    def _node(self, number: int) -> Object:
        labels = {"eks.amazonaws.com/nodegroup": f"pool-{number % 4}"}
        if self.pools:
            labels = {
                "karpenter.sh/nodepool": f"pool-{number % self.pools}",
                "karpenter.sh/capacity-type": "on-demand",
            }
        labels |= {"kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "m5.4xlarge"}
        node: Object = k.node(self.name(number), f"{_CPU}m", "62000Mi", "234", k.ZONES[number % 3], labels)
        ready = condition("Ready", lastHeartbeatTime=NOW)
        if self._is_down(number):
            ready = condition("Ready", "Unknown", SINCE, lastHeartbeatTime=SINCE, reason="NodeStatusUnknown")
            node["spec"]["taints"] = [
                k.taint("node.kubernetes.io/unreachable", effect=each) for each in ("NoSchedule", "NoExecute")
            ]
        node["status"] |= {"conditions": [ready], "nodeInfo": {"kubeletVersion": "v1.33.4"}}
        return node

    def _placements(self) -> list[tuple[int, list[int]]]:
        random, mean, found = Random(self.seed), _FILL * _CPU / (_WORKLOADS_PER_NODE * _REPLICAS), []
        for number in range(self.nodes * _WORKLOADS_PER_NODE):
            cpu = int(mean * random.uniform(0.6, 1.4))
            zones = (range((number + replica) % 3, self.nodes, 3) for replica in range(_REPLICAS))
            found.append((cpu, [self._take(random.sample(zone, min(len(zone), 30)), cpu) for zone in zones]))
        return found

    def _take(self, nodes: Sequence[int], cpu: int) -> int:
        emptiest = max(nodes, key=self._free.__getitem__)
        self._free[emptiest] -= cpu
        return emptiest

    def _replacement(self, cpu: int) -> str:
        alive = (
            [node for node in range(self.nodes) if node % 3 and self._free[node] >= cpu]
            if self.refill
            else []
        )
        return self.name(self._take(alive, cpu)) if alive else ""

    def _workload(self, number: int, cpu: int, nodes: list[int]) -> Iterator[Object]:
        app, namespace = f"app-{number}", self.namespace(number)
        health = {"currentHealthy": _REPLICAS, "desiredHealthy": _REPLICAS - 1, "expectedPods": _REPLICAS}
        yield k.budget(app, namespace, maxUnavailable=1) | {"status": health | {"disruptionsAllowed": 1}}
        spread = {"maxSkew": 1, "topologyKey": k.ZONE, "whenUnsatisfiable": "DoNotSchedule"}
        rules = [spread | {"labelSelector": k.selecting(app)}]
        template = k.template(
            app, f"{cpu}m", f"{128 + cpu + number % 512}Mi", topologySpreadConstraints=rules
        )
        places = [self._replacement(cpu) if self._is_down(node) else self.name(node) for node in nodes]
        yield from deployment(
            template, namespace, places, [self.name(node) for node in nodes if self._is_down(node)]
        )

    def _karpenter(self) -> Iterator[Object]:
        ready = {"conditions": [condition("Ready")]}
        subnets = {"subnets": [{"id": f"subnet-{zone}", "zone": zone} for zone in k.ZONES]}
        images = {"amiSelectorTerms": [{"alias": "al2023@latest"}]}
        yield thing("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec=images, status=ready | subnets)
        template = k.template("karpenter", "10m", "64Mi", "public.ecr.aws/karpenter/controller:1.5.0")
        template["metadata"]["labels"]["app.kubernetes.io/name"] = "karpenter"
        yield from deployment(template, "kube-system", [self.name(1)])
        for number in range(self.pools):
            rules = (
                ("karpenter.k8s.aws/instance-category", "In", list("cmrtixz")),
                ("karpenter.k8s.aws/instance-generation", "Gt", [str(2 + number % 3)]),
                ("karpenter.sh/capacity-type", "In", ["spot", "on-demand"]),
                ("kubernetes.io/arch", "In", ["amd64", "arm64"]),
            )
            requirements = [{"key": key, "operator": test, "values": values} for key, test, values in rules]
            used = {"cpu": str(16 * len(range(number, self.nodes, self.pools)))}
            spec = {
                "limits": used if self.at_limit else {},
                "template": {"spec": {"nodeClassRef": _NODE_CLASS, "requirements": requirements}},
            }
            yield thing(
                "karpenter.sh/v1", "NodePool", f"pool-{number}", spec=spec, status=ready | {"resources": used}
            )
