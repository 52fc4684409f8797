"""Seeded random clusters that exercise every default scheduler filter, alone and combined."""

from tests.lab import objects as k
from tests.lab import random_rules as rules
from tests.lab.dice import Dice
from tests.lab.kubelet import container_status
from tests.lab.objects import HOST, POOL, REQUIRED, ZONE, ZONES
from tests.lab.random_storage import PROBE_STATES, RESIDENT_STATES, RandomStorage

PRIORITIES = {"low": (-5,), "high": (1000,), "polite": (1000, "Never"), "meek": (0, "Never")}
LARGE = {
    "cpu": ["500m", "1", "1.5", "1.5", "2500m", "2500m", "3500m", "9"],
    "memory": ["1Gi", "2500M", "3.5Gi", "6e9", "20Gi"],
}
SMALL = {"cpu": ["0", "50m", "0.1", "250m", "500m"], "memory": ["64Mi", "129e6", "512Mi", "400m"]}
ALLOCATABLE = {
    "cpu": ["1930m", "3920m", "7910m", "4"],
    "memory": ["3388356Ki", "7Gi", "15186944Ki", "32G"],
    "ephemeral-storage": ["18242267924", "100Gi"],
    "pods": ["4", "8", "29", "110"],
    "hugepages-2Mi": ["0", "0", "1Gi"],
}
SLOW_TO_STOP = ["example.com/slow-to-stop"]


class RandomCluster:
    def __init__(self, seed, version):
        self.dice = Dice(seed)
        self.version = version
        self.minor = int(version.split(".")[1])
        self.nodes = [f"node-{i:02}" for i in range(self.dice.randint(4, 30))]
        self.storage = RandomStorage(self.dice, self.nodes)
        self.serial = 0
        self.ports_in_use = set()

    def objects(self, probes):
        """Yield the cluster in creation order. Objects with finalizers are meant to be deleted at once."""
        yield from self.cluster_wide()
        for name in self.nodes:
            yield from self.node(name)
        for name in self.nodes:
            for _ in range(self.dice.randint(0, 12)):
                yield from self.resident(name)
        for _ in range(self.dice.randint(0, 2)):
            yield from self.awaiting_victim()
        for _ in range(probes):
            yield from self.probe()

    def cluster_wide(self):
        for name, team in rules.NAMESPACES.items():
            yield k.resource("v1", "Namespace", name, metadata={"labels": {"team": team}})
        for name, settings in PRIORITIES.items():
            yield k.priority_class(name, *settings)
        overhead = {"podFixed": {"cpu": "250m", "memory": "160Mi"}}
        yield k.resource("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata", overhead=overhead)
        yield from self.storage.cluster_wide()
        for index in range(self.dice.randint(0, 8)):
            yield self.budget(f"budget-{index}")

    def budget(self, name):
        namespace = self.dice.choice(list(rules.NAMESPACES))
        budget = k.budget(name, namespace, selector=rules.selector(self.dice), minAvailable=1)
        return budget | {"status": {"disruptionsAllowed": self.dice.choice([0, 0, 1, 2])}}

    def node(self, name):
        dice = self.dice
        labels = {
            HOST: name,
            POOL: dice.choice(rules.POOLS),
            rules.ARCH: dice.choice(["amd64"] * 2 + ["arm64"]),
        }
        labels |= dice.maybe(0.93, **{ZONE: dice.choice(ZONES)})
        labels |= dice.maybe(0.7, **{rules.GENERATION: dice.choice(["4", "5", "6", "7", "next"])})
        room = {resource: dice.choice(amounts) for resource, amounts in ALLOCATABLE.items()}
        if labels[POOL] == "gpu":
            room["nvidia.com/gpu"] = dice.choice(["0", "1", "4"])
        spec = {"taints": dice.some(rules.TAINTS) if dice.chance(0.3) else []}
        if dice.chance(0.08):
            spec = {"unschedulable": True, "taints": [*spec["taints"], rules.CORDON]}
        status = {
            "capacity": room,
            "allocatable": room,
            "nodeInfo": {"kubeletVersion": self.version},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        yield k.resource("v1", "Node", name, metadata={"labels": labels}, spec=spec, status=status)
        yield k.csi_node(name, dice.choice([1, 2, 3, 25]))

    def amounts(self, large):
        choices = LARGE if large else SMALL
        amounts = self.dice.maybe(0.85, **{name: self.dice.choice(each) for name, each in choices.items()})
        return amounts or {"cpu": "10m"}

    def container(self, name, large):
        dice = self.dice
        disk = dice.maybe(0.08, **{"ephemeral-storage": dice.choice(["1Gi", "17Gi", "60Gi"])})
        resources = {"limits" if dice.chance(0.12) else "requests": self.amounts(large) | disk}
        if devices := dice.maybe(0.04, **{"nvidia.com/gpu": dice.choice("12"), "hugepages-2Mi": "600Mi"}):
            resources["limits"] = resources.get("limits", {}) | devices
        return k.container(name, resources={} if dice.chance(0.06) else resources)

    def init_container(self, name, large):
        container = self.container(name, large and self.dice.chance(0.5))
        return container | self.dice.maybe(0.5, restartPolicy="Always")

    def pod(self, prefix, large):
        dice = self.dice
        self.serial += 1
        count = dice.choice([1, 1, 2, 3])
        spec = {"containers": [self.container(f"c{i}", large and i == 0) for i in range(count)]}
        if dice.chance(0.25):
            spec["initContainers"] = [self.init_container(f"i{i}", large) for i in range(dice.randint(1, 3))]
        elif self.minor >= 34 and dice.chance(0.15):
            spec = self.pod_level_resources()
        spec |= dice.maybe(0.07, runtimeClassName="kata")
        if dice.chance(0.15):
            dice.choice([spec["containers"][0], *spec.get("initContainers", [])])["ports"] = [self.port()]
        if dice.chance(0.4):
            spec["priorityClassName"] = dice.choice(
                ["high" if prefix == "probe" else "low"] * 6 + [*PRIORITIES]
            )
        labels = {"app": dice.choice(rules.APPS), "revision": dice.choice(["r1", "r2"])}
        namespace = dice.choice(list(rules.NAMESPACES))
        return k.resource("v1", "Pod", f"{prefix}-{self.serial:04}", namespace, {"labels": labels}, spec=spec)

    def pod_level_resources(self):
        dice = self.dice
        amounts = {"cpu": dice.choice(["300m", "2"]), **dice.maybe(0.7, memory=dice.choice(["1Gi", "5Gi"]))}
        container = k.container("c0", **dice.maybe(0.5, resources={}))
        return {"containers": [container], "resources": {dice.choice(["requests", "limits"]): amounts}}

    def port(self):
        dice = self.dice
        port = {"hostPort": dice.choice([80, 9100]), "protocol": dice.choice(["TCP", "TCP", "UDP"])}
        return {
            "containerPort": 80,
            **port,
            **dice.maybe(0.3, hostIP=dice.choice(["127.0.0.1", "127.0.0.2"])),
        }

    def place(self, pod, node):
        pod["spec"]["nodeName"] = node
        for container in pod["spec"]["containers"] + pod["spec"].get("initContainers", []):
            for port in container.get("ports", []):
                if (node, port["hostPort"], port["protocol"]) in self.ports_in_use:
                    del container["ports"]  # a kubelet would have refused the pod
                self.ports_in_use.add((node, port["hostPort"], port["protocol"]))
        started = f"2026-01-01T{self.serial // 60:02}:{self.serial % 60:02}:00Z"
        pod["status"] = {"phase": "Running", "startTime": started}

    def resident(self, node):
        dice = self.dice
        pod = self.pod("resident", large=dice.chance(0.08))
        self.place(pod, node)
        if dice.chance(0.2):
            pod["status"]["phase"] = dice.choice(["Pending", "Succeeded", "Failed"])
        elif dice.chance(0.12) and "resources" not in pod["spec"]:
            pod["status"] |= self.resize(pod["spec"])
        if dice.chance(0.05):
            term = rules.pod_term(dice, dice.choice([HOST] * 6 + [ZONE]))
            pod["spec"]["affinity"] = {"podAntiAffinity": {REQUIRED: [term]}}
        pod["metadata"] |= dice.maybe(0.05, finalizers=SLOW_TO_STOP)
        yield from self.storage.with_volumes(pod, RESIDENT_STATES) if dice.chance(0.2) else [pod]

    def resize(self, spec):
        """The status of a pod whose containers do not yet hold what its spec asks for."""
        dice = self.dice

        def held(container):
            actual = dice.maybe(0.85, resources={"requests": self.amounts(dice.chance(0.4))})
            allocated = dice.maybe(0.6, allocatedResources=self.amounts(dice.chance(0.4)))
            return container_status(container) | actual | allocated

        pending = {
            "type": "PodResizePending",
            "status": "True",
            "reason": dice.choice(["Deferred", "Infeasible"]),
        }
        return {
            "containerStatuses": [held(container) for container in spec["containers"]],
            "initContainerStatuses": [held(container) for container in spec.get("initContainers", [])],
            **dice.maybe(0.6, conditions=[pending]),
        }

    def awaiting_victim(self):
        """A pod that has preempted another and waits for it to stop."""
        node, victim = self.dice.choice(self.nodes), self.pod("victim", large=True)
        self.place(victim, node)
        victim["spec"]["priorityClassName"] = "low"
        victim["metadata"]["finalizers"] = SLOW_TO_STOP
        preempted = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
        victim["status"]["conditions"] = [preempted]
        yield victim
        spec = {"priorityClassName": "high", "tolerations": [{"operator": "Exists"}]}
        pod = k.pod(f"preemptor-{self.serial:04}", app="web", cpu="1900m", memory="3Gi", **spec)
        yield pod | {"status": {"nominatedNodeName": node}}

    def probe(self):
        dice = self.dice
        pod = self.pod("probe", large=dice.chance(0.55))
        pod["spec"] |= rules.placement_rules(dice, pod["metadata"]["labels"]["app"], self.nodes)
        if dice.chance(0.04):
            # A pod that may not preempt keeps its nomination however its own attempt ends.
            pod["spec"]["priorityClassName"] = dice.choice(["polite", "meek"])
            pod["status"] = {"nominatedNodeName": dice.choice(self.nodes)}
        yield from self.storage.with_volumes(pod, PROBE_STATES) if dice.chance(0.4) else [pod]
