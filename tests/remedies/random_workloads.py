"""Seeded clusters of whole workloads, from roomy to overfull, placed without regard to their own rules."""

from tests import build
from tests.lab import objects as k
from tests.lab.dice import Dice
from tests.lab.objects import HOST, POOL, ZONE, ZONES

BOUND = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
DEDICATED = k.taint("dedicated", "batch")
STRATEGIES = [
    {},
    {},
    {"type": "Recreate"},
    {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
    {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
]
BUDGETS = [{"minAvailable": 1}, {"minAvailable": "100%"}, {"maxUnavailable": 1}, {"maxUnavailable": "50%"}]


class RandomWorkloads:
    def __init__(self, seed):
        self.dice = dice = Dice(seed)
        self.zones = {f"node-{i:02}": dice.choice(ZONES) for i in range(dice.choice([2, 4, 8, 16, 24, 40]))}
        self.cpu = dice.choice([["2", "3"], ["2", "4"], ["4", "8"], ["1", "16"]])
        self.oddity = dice.choice([0.03, 0.1, 0.2])
        self.priorities = dice.choice([[0], [0], [0, 0, 0, 100], [-10, 0, 0, 100]])
        self.apps = [f"app-{i}" for i in range(dice.randint(1, min(16, 2 + len(self.zones) * 2 // 3)))]

    def cluster(self):
        dice = self.dice
        objects = [*map(self.node, self.zones), *map(self.workload, self.apps), k.storage_class()]
        objects += [self.daemon_set()] * dice.chance(0.5)
        objects += [k.limit_range(defaultRequest={"memory": "64Mi"})] * dice.chance(0.3)
        objects += [self.quota()] * dice.chance(0.15)
        objects += [k.budget(app, **dice.choice(BUDGETS)) for app in self.apps if dice.chance(0.25)]
        objects += [k.budget("all", selector={}, maxUnavailable=1)] * self.odd()
        objects += [build.running(k.pod("bare"), dice.choice(list(self.zones)))] * self.odd()
        return build.cluster(*objects)

    def odd(self):
        return self.dice.chance(self.oddity)

    def node(self, name):
        dice = self.dice
        pods = dice.choice(["3", "6"]) if self.odd() else "110"
        labels, taints = {POOL: dice.choice("ab")}, [DEDICATED] * self.odd()
        node = k.node(name, dice.choice(self.cpu), "16Gi", pods, self.zones[name], labels, taints)
        node["spec"]["unschedulable"] = self.odd()
        return node

    def quota(self):
        used = {"pods": self.dice.choice(["90", "99", "100", "101"])}
        return k.quota({"pods": "100"}) | {"status": {"used": used}}

    def pod_spec(self, app):
        dice, other = self.dice, self.dice.choice(self.apps)
        cpu = dice.choice(["100m", "250m", "500m", "500m", "1", "1500m", "3"])
        port = [{"containerPort": 80, "hostPort": 80}] * self.odd()
        affinities = [k.apart_from(each, key) for each in (app, other) for key in (HOST, HOST, ZONE)]
        spreads = [k.spread(app), k.spread(app, HOST), k.spread(other), k.spread(app, minDomains=3)]
        return {
            "containers": [k.container(cpu=cpu, ports=port)],
            "priority": dice.choice(self.priorities),
            **dice.maybe(self.oddity * 2, affinity=dice.choice([*affinities, k.near(other, ZONE)])),
            **dice.maybe(self.oddity * 2, topologySpreadConstraints=[rule for (rule,) in dice.some(spreads)]),
            **dice.maybe(self.oddity, nodeSelector={POOL: "a"}, tolerations=[{"operator": "Exists"}]),
            **dice.maybe(self.oddity / 4, schedulerName="other"),
        }

    def workload(self, app):
        dice = self.dice
        places = [None if self.odd() else dice.choice(list(self.zones)) for _ in range(dice.randint(1, 5))]
        if dice.chance(0.25):
            return self.disturbed(self.stateful_set(app, places))
        deployment = k.deployment(app, len(places), strategy=dice.choice(STRATEGIES), **self.pod_spec(app))
        objects = self.disturbed(build.deployed(deployment, *places))
        return objects[2:] if self.odd() else objects  # known by its pods alone

    def stateful_set(self, app, places):
        templates = [{"metadata": {"name": "data"}, "spec": {}}] * self.dice.chance(0.6)
        owner = k.stateful_set(app, len(places), claim_templates=templates, **self.pod_spec(app))
        objects = build.deployed(owner, *places)
        for pod, node in zip(objects[1:], places, strict=True) if templates else ():
            name = f"data-{pod['metadata']['name']}"
            volume, claim = k.bound_claim(name, self.zones.get(node, ZONES[0]))
            claim["spec"]["volumeName"] = volume["metadata"]["name"]
            claim["metadata"] |= BOUND
            volume["spec"]["claimRef"]["uid"] = ""
            source = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
            pod["spec"] = pod["spec"] | {"volumes": [source]}
            objects += [volume, claim]
        return objects

    def daemon_set(self):
        cpu, priority = self.dice.choice(["50m", "500m"]), self.dice.choice([0, 1000])
        owner = k.daemon_set("agent", cpu=cpu, priority=priority, tolerations=[{"operator": "Exists"}])
        return self.disturbed(build.deployed(owner, *self.zones))

    def disturbed(self, objects):
        """Perhaps scaled, resized or rolled out just now, or with a pod that is failing or going."""
        dice, spec = self.dice, objects[0]["spec"]
        pods = [each for each in objects if each["kind"] == "Pod"]
        pod = dice.choice(pods)
        if self.odd() and "replicas" in spec:
            spec["replicas"] += dice.choice([-1, 1, 2])
        if self.odd():
            resized = {"containers": [k.container(cpu=dice.choice(["10m", "2"]))]}
            spec["template"] = spec["template"] | {"spec": spec["template"]["spec"] | resized}
        for outdated in dice.some(pods, len(pods)) if self.odd() else ():
            revision = {"pod-template-hash": "r0", "controller-revision-hash": "r0"}
            outdated["metadata"]["labels"] = outdated["metadata"]["labels"] | revision
        if self.odd():
            pod["status"] = {"phase": dice.choice(["Running", "Pending"])}
        if self.odd():
            pod["metadata"]["deletionTimestamp"] = build.STARTED
        return objects
