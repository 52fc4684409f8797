"""Seeded random clusters that exercise Dynamic Resource Allocation (resource.k8s.io/v1, 1.34+).

No controller or driver runs, so this stages their work: claims made from templates, and allocations.
It reads each pod's uid after yielding it; the caller fills that in.

Three rules keep the scheduler's verdicts independent of one another and of timing:
- Every allocated claim is reserved for a running pod, so PostFilter never deallocates one.
- Only one node has an incomplete pool, because the first node to fail names its pool in the message.
- A selector that raises an error does so on every device, and its claim has no other request.
"""

import itertools

from tests.lab import objects as k
from tests.lab import random_rules as rules
from tests.lab.device_objects import API, cel, only_node
from tests.lab.objects import HOST, POOL, ZONE, ZONES
from tests.lab.random_slices import (
    DEVICE_TAINTS,
    EX,
    EXAMPLE,
    FABRIC,
    GPU,
    LARGE,
    MIG,
    NET,
    NIC,
    NV,
    NV_SIZE,
    OPERATORS,
    PCIE_ROOT,
    RandomSlices,
)

TOLERATE_ALL = [{"operator": "Exists"}]
# Per class: expressions with one gap, and the values that may fill it.
SELECTORS = {
    GPU: [
        (f"{NV_SIZE}.memory.compareTo(quantity('%s')) >= 0", ["16Gi", "24G", "24Gi", "40Gi", "80Gi"]),
        (f"{NV}.driverVersion != '%s'", ["550.90.7"]),
        (f"{NV_SIZE}.memory.isGreaterThan(quantity('%s'))", ["15360Mi", "2e10", "40Gi", "141Gi"]),
        (f"{NV}.cudaComputeCapability.compareTo(semver('%s')) >= 0", ["7.5.0", "8.0.0", "8.9.0", "10.0.0"]),
        (f"{NV}.driverVersion.isGreaterThan(semver('%s'))", ["550.90.7", "570.99.0", "580.65.6"]),
        (f"{NV}.cudaComputeCapability.major() == %s", ["7", "8", "9"]),
        (f"{NV}.productName.lowerAscii().matches('%s')", ["a100", "^nvidia [ah]100", "(t|l)4$"]),
        (f"{NV}.architecture in [%s]", ["'Ampere', 'Hopper'", "'Turing', 'Ada Lovelace'", "'Blackwell'"]),
        (f"has({NV}.addressingMode) && {NV}.addressingMode == '%s'", ["HMM", "ATS"]),
        (f"cel.bind(gpu, {NV}, gpu.brand == 'Nvidia' && !gpu.productName.contains('%s'))", ["H100", "L4"]),
    ],
    MIG: [
        (f"{NV}.profile == '%s'", ["1g.5gb", "2g.10gb", "3g.20gb", "7g.40gb"]),
        (f"{NV}.profile.startsWith('%s')", ["1g.", "3g."]),
        (f"{NV_SIZE}.multiprocessors.isGreaterThan(quantity('%s'))", ["14", "28"]),
    ],
    LARGE: [(f"{NV}.architecture != '%s'", ["Ampere", "Hopper"])],
    EXAMPLE: [
        (f"{EX}.index %s", ["== 0", "< 2", ">= 2", "% 2 == 1"]),
        (f"{EX}.driverVersion.isLessThan(semver('%s'))", ["1.1.0", "1.10.0"]),
        (f"device.capacity['{EXAMPLE}'].memory == quantity('%s')", ["81920Mi", "80G"]),
        (f"!has({EX}.preview) || {EX}.preview == %s", ["true", "false"]),
        (f"{EX}.index > %s", ["0.5", "1u"]),
        (f"'{GPU}' in device.attributes || has({NV}.brand) || {EX}.index == %s", ["0", "3"]),
        (f"{EX}.exists(name, name == '%s')", ["preview", "index"]),
        (f"device.capacity['{EXAMPLE}'].memory.sub(quantity('%s')).asInteger() > 0", ["80Gi", "80G"]),
    ],
    NIC: [
        (f"{NET}.rdma == %s", ["true", "false"]),
        (f"{NET}.?sriov.orValue(%s)", ["true", "false"]),
        (f"device.capacity['{NIC}'].bandwidth.isLessThan(quantity('%s'))", ["100G", "0.2T"]),
        ("'%s' in device.attributes['resource.kubernetes.io']", ["pcieRoot", "pciBusID"]),
    ],
    FABRIC: [(f"device.attributes['{FABRIC}'].tier == '%s'", ["region", "zone", "rack"])],
}


def cpu_only(cpu, priority):
    container = {"name": "c0", "image": "example.com/app:1", "resources": {"requests": {"cpu": cpu}}}
    return {"containers": [container], "priorityClassName": priority}


def affinity(term):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def owned_by(pod):
    name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
    return [{"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid, "controller": True}]


def consumer(pod):
    return {"resource": "pods", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}


class RandomDevices(RandomSlices):
    def __init__(self, seed, version, modern=False):
        super().__init__(seed, version, modern)
        self.shared = []  # allocated claims that further pods may join
        self.held = set()  # probes that should never reach the scheduler's queue

    def objects(self, probes):
        yield from self.cluster_wide()
        kinds = [GPU, MIG, EXAMPLE, GPU, EXAMPLE, GPU]
        for index, name in enumerate(self.nodes):
            kind = (
                kinds[index] if index < len(kinds) else self.dice.choice([*kinds, "plugin", "plugin", "none"])
            )
            yield from self.equipped_node(name, kind)
        yield from self.incomplete_pool(self.troubled)
        yield from self.network_pools()
        for name in self.nodes:
            for _ in range(self.dice.randint(0, 3)):
                yield from self.resident(name)
            yield from self.holders(name)
            if self.dice.chance(0.25):
                yield self.filler(name)
        yield from self.monitor(self.dice.choice(self.offers))
        for scenario in itertools.islice(itertools.cycle(self.scenarios()), probes):
            yield from scenario(self.unplaced())

    # Pods and their claims

    def attach(self, pod, **source):
        """Add an entry to the pod's resourceClaims and return its name."""
        entries = pod["spec"].setdefault("resourceClaims", [])
        name = f"devices-{len(entries)}"
        entries.append({"name": name, **source})
        pod["spec"]["containers"][0].setdefault("resources", {}).setdefault("claims", []).append(
            {"name": name}
        )
        return name

    def with_claims(self, pod, wants, allocation=None):
        """Yield the pod and one claim per want, each named by the pod or made from a template."""
        namespace, claims = pod["metadata"]["namespace"], []
        for index, devices in enumerate(wants):
            name, spec = f"{pod['metadata']['name']}-{index}", {"devices": devices}
            if self.dice.chance(0.6):
                yield k.resource(API, "ResourceClaimTemplate", name, namespace, spec={"spec": spec})
                entry = self.attach(pod, resourceClaimTemplateName=name)
                name = f"{pod['metadata']['name']}-{entry}-{self.uuid()[:5]}"
                made = {"name": entry, "resourceClaimName": name}
                pod.setdefault("status", {}).setdefault("resourceClaimStatuses", []).append(made)
                metadata = {"annotations": {"resource.kubernetes.io/pod-claim-name": entry}}
            else:
                self.attach(pod, resourceClaimName=name)
                metadata = {}
            claims.append(k.resource(API, "ResourceClaim", name, namespace, metadata=metadata, spec=spec))
        yield pod
        for claim in claims:
            from_template = "annotations" in claim["metadata"]
            if from_template:
                claim["metadata"]["ownerReferences"] = owned_by(pod)
            if allocation:
                claim["status"] = {"allocation": allocation, "reservedFor": [consumer(pod)]}
                self.shared += [] if from_template or namespace == OPERATORS else [claim]
            yield claim

    def running(self, prefix, node):
        pod = self.pod(prefix, large=False)
        pod["spec"]["nodeName"] = node
        pod["spec"]["containers"][0].pop("ports", None)
        pod["status"] = {
            "phase": "Running",
            "startTime": f"2026-01-01T{self.serial // 60:02}:{self.serial % 60:02}:00Z",
        }
        return pod

    def hold(self, pod, offer, **options):
        spec, device = offer.spec, offer.device
        request = {"deviceClassName": offer.device_class, **options}
        result = {
            "request": "r0",
            "driver": spec["driver"],
            "pool": spec["pool"]["name"],
            "device": device["name"],
            **options,
        }
        allocation = {"devices": {"results": [result]}}
        if not spec.get("allNodes"):
            allocation["nodeSelector"] = spec.get("nodeSelector") or only_node(offer.node)
        yield from self.with_claims(pod, [{"requests": [{"name": "r0", "exactly": request}]}], allocation)

    def holders(self, node):
        busy = self.dice.choice([0, 0.2, 0.2, 0.5, 1])
        for offer in self.offers:
            if offer.node == node and "taints" not in offer.device and self.dice.chance(busy):
                yield from self.hold(self.running("holder", node), offer)

    def filler(self, node):
        """A large pod of low priority, so that preemption has a say."""
        pod = self.running("filler", node)
        return pod | {"spec": cpu_only("2500m", "low") | {"nodeName": node}}

    def monitor(self, offer):
        """A running pod with admin access, which takes its device from nobody."""
        pod = self.running("monitor", offer.node)
        pod["metadata"]["namespace"] = OPERATORS
        yield from self.hold(pod, offer, adminAccess=True)

    def container(self, name, large):
        """CPU and memory only: rarer resources would stop most pods before their devices matter."""
        container = super().container(name, large)
        for amounts in container["resources"].values():
            for key in ("nvidia.com/gpu", "hugepages-2Mi", "ephemeral-storage"):
                amounts.pop(key, None)
        return container

    # Probes

    def scenarios(self):
        """Sixty ways to give a pod devices, shuffled, so that every cluster has every kind."""
        shares = {
            self.plain_claims: 19,
            self.extended_resource: 3,
            self.matched_devices: 8,
            self.alternatives: 6,
            self.all_devices: 5,
            self.admin_access: 4,
            self.join_shared: 5,
            self.preemptor: 4,
            self.faulty_request: 4,
            self.unusable_claim: 2,
        }
        return self.dice.sample(list(shares), 60, counts=list(shares.values()))

    def unplaced(self):
        dice = self.dice
        pod = self.pod("probe", large=self.dice.chance(0.2))
        spec = pod["spec"]
        if self.dice.chance(0.35):
            spec["tolerations"] = TOLERATE_ALL
        elif self.dice.chance(0.5):
            spec["tolerations"] = [rules.toleration(dice) for _ in range(dice.randint(1, 3))]
        if self.dice.chance(0.12):
            spec["nodeSelector"] = dict(
                [dice.choice([(POOL, dice.choice(rules.POOLS)), (ZONE, dice.choice(ZONES))])]
            )
        elif self.dice.chance(0.1):
            spec["affinity"] = affinity(rules.node_term(dice, self.nodes))
        return pod

    def ask(self, device_class=None, count=None):
        """The fields that an exact request and a subrequest have in common."""
        dice = self.dice
        device_class = device_class or dice.choice([GPU, GPU, GPU, MIG, LARGE, EXAMPLE, EXAMPLE, NIC, FABRIC])
        ask = {"deviceClassName": device_class, "count": count or dice.choice([1, 1, 1, 1, 2, 2, 4])}
        choices = dice.choices(SELECTORS[device_class], k=dice.choice([0, 0, 1, 1, 1, 1, 2]))
        if choices:
            ask["selectors"] = cel([pattern % dice.choice(values) for pattern, values in choices])
        if self.modern and self.dice.chance(0.3):
            taint = dice.choice(DEVICE_TAINTS)
            exists = {"key": taint["key"], "operator": "Exists"}
            ask["tolerations"] = [
                dice.choice([{"operator": "Exists"}, taint, exists, exists | {"effect": "NoSchedule"}])
            ]
        return ask

    def exactly(self, *asks):
        return {"requests": [{"name": f"r{i}", "exactly": ask} for i, ask in enumerate(asks)]}

    def plain_claims(self, pod):
        """One request, two requests in one claim, or two claims that may compete."""
        first = self.ask()
        second = self.ask(first["deviceClassName"] if self.dice.chance(0.6) else None, count=1)
        wants = [[self.exactly(first)]] * 4 + [
            [self.exactly(first, second)],
            [self.exactly(first), self.exactly(second)],
        ]
        yield from self.with_claims(pod, self.dice.choice(wants))

    def preemptor(self, pod):
        """Evicting pods frees CPU but no devices, so only nodes with a free device have victims."""
        pod["spec"] = cpu_only(self.dice.choice(["3800m", "7500m", "7800m"]), "high") | {
            "tolerations": TOLERATE_ALL
        }
        ask = {"deviceClassName": self.dice.choice([GPU, GPU, MIG, EXAMPLE, NIC])}
        yield from self.with_claims(pod, [self.exactly(ask)])

    def matched_devices(self, pod):
        cases = [
            ([self.ask(GPU, 1), self.ask(NIC, 1)], {"matchAttribute": PCIE_ROOT}),
            ([self.ask(GPU, 2)], {"matchAttribute": PCIE_ROOT}),
            (
                [self.ask(MIG, 1), self.ask(MIG, self.dice.randint(1, 2))],
                {"matchAttribute": f"{GPU}/parentUUID"},
            ),
            (
                [self.ask(NIC, 2), self.ask(FABRIC, 1)],
                {"matchAttribute": f"{NIC}/numaNode", "requests": ["r0"]},
            ),
        ]
        asks, constraint = self.dice.choice(cases)
        yield from self.with_claims(pod, [self.exactly(*asks) | {"constraints": [constraint]}])

    def alternatives(self, pod):
        options = [
            {"name": f"option-{i}", **self.ask(count=self.dice.randint(1, 4))}
            for i in range(self.dice.randint(2, 3))
        ]
        requests = [{"name": "preferred", "firstAvailable": options}]
        if self.dice.chance(0.4):  # competes with the first option, so the search may have to step back
            requests += self.exactly(self.ask(options[0]["deviceClassName"], 1))["requests"]
        yield from self.with_claims(pod, [{"requests": requests}])

    def ask_for_all(self):
        return {key: value for key, value in self.ask().items() if key != "count"} | {"allocationMode": "All"}

    def all_devices(self, pod):
        yield from self.with_claims(
            self.perhaps_avoiding_incomplete_pool(pod), [self.exactly(self.ask_for_all())]
        )

    def admin_access(self, pod):
        pod["metadata"]["namespace"] = OPERATORS
        ask = (self.ask_for_all() if self.dice.chance(0.4) else self.ask()) | {"adminAccess": True}
        yield from self.with_claims(self.perhaps_avoiding_incomplete_pool(pod), [self.exactly(ask)])

    def perhaps_avoiding_incomplete_pool(self, pod):
        """Asking for all devices is an error once any candidate node has an incomplete pool."""
        if self.dice.chance(0.75):
            elsewhere = {"key": HOST, "operator": "NotIn", "values": [self.troubled]}
            pod["spec"]["affinity"] = affinity({"matchExpressions": [elsewhere]})
        return pod

    def join_shared(self, pod):
        if self.shared:
            claim = self.dice.choice(self.shared)["metadata"]
            pod["metadata"]["namespace"] = claim["namespace"]
            self.attach(pod, resourceClaimName=claim["name"])
        yield from self.with_claims(pod, [self.exactly(self.ask(count=1))] if self.dice.chance(0.3) else [])

    def extended_resource(self, pod):
        """In 1.34 only device plugins serve these, whatever the slices offer."""
        names = ["nvidia.com/gpu"] * 3 + ["example.com/gpu", f"deviceclass.resource.kubernetes.io/{MIG}"]
        name = self.dice.choice(names)
        for container in pod["spec"]["containers"][:2] + pod["spec"].get("initContainers", [])[:1]:
            resources, amount = container.setdefault("resources", {}), self.dice.choice(["1", "1", "2"])
            for side in ("requests", "limits"):
                resources[side] = resources.get(side, {}) | {name: amount}
        yield from self.with_claims(pod, [self.exactly(self.ask(count=1))] if self.dice.chance(0.25) else [])

    def faulty_request(self, pod):
        retired = {"deviceClassName": "retired.example.com"}
        fallback = [{"name": "usual", **self.ask()}, {"name": "fallback", **retired}]
        wants = [
            self.exactly(retired),
            self.exactly({"deviceClassName": GPU, "selectors": cel([f"{NV}.driverVersion in ['1.0.0']"])}),
            self.exactly({"deviceClassName": GPU, "selectors": cel([f"{NV}.driverVersion == '1.0.0'"])}),
            self.exactly({"deviceClassName": GPU, "selectors": cel([f"{NV}.brand > 1"])}),
            self.exactly(self.ask(), retired),
            {"requests": [{"name": "preferred", "firstAvailable": fallback}]},
            self.exactly({"deviceClassName": GPU, "selectors": cel([f"{NV}.model == 'A100'"])}),
            self.exactly({"deviceClassName": NIC, "selectors": cel([f"{NET}.speed > 25"])}),
        ]
        yield from self.with_claims(pod, [self.dice.choice(wants)])

    def unusable_claim(self, pod):
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        self.held.add(f"{namespace}/{name}")
        fault, spec = (
            self.dice.choice(["missing", "no template", "deleting", "foreign"]),
            {"devices": self.exactly(self.ask())},
        )
        if fault in ("missing", "deleting"):
            self.attach(pod, resourceClaimName=name)
        else:
            entry = self.attach(pod, resourceClaimTemplateName=name)
        if fault == "deleting":
            metadata = {"finalizers": ["example.com/slow-to-release"]}
            yield k.resource(API, "ResourceClaim", name, namespace, metadata=metadata, spec=spec)
        if fault == "foreign":  # recorded as made for this pod, which does not own it
            pod["status"] = {"resourceClaimStatuses": [{"name": entry, "resourceClaimName": name}]}
            yield k.resource(API, "ResourceClaimTemplate", name, namespace, spec={"spec": spec})
            yield k.resource(API, "ResourceClaim", name, namespace, spec=spec)
        yield pod
