"""The device classes of a random cluster, and what its drivers would publish."""

import uuid
from typing import NamedTuple

from tests.lab import objects as k
from tests.lab import random_rules as rules
from tests.lab.device_objects import API, cel
from tests.lab.device_objects import device as describe
from tests.lab.objects import POOL, ZONE, ZONES
from tests.lab.random_cluster import RandomCluster

GPU, MIG, EXAMPLE = "gpu.nvidia.com", "mig.nvidia.com", "gpu.example.com"
NIC, FABRIC, LARGE = "nic.example.com", "fabric.example.com", "large-gpu"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
OPERATORS = "gpu-operators"  # the one namespace whose claims may ask for admin access

NV, NV_SIZE = f"device.attributes['{GPU}']", f"device.capacity['{GPU}']"
EX, NET = f"device.attributes['{EXAMPLE}']", f"device.attributes['{NIC}']"
CLASSES = {
    GPU: [f"device.driver == '{GPU}' && {NV}.type == 'gpu'"],
    MIG: [f"device.driver == '{GPU}' && {NV}.type == 'mig'"],
    LARGE: [f"device.driver == '{GPU}'", f"{NV_SIZE}.memory.compareTo(quantity('39Gi')) >= 0"],
    **{driver: [f"device.driver == '{driver}'"] for driver in (EXAMPLE, NIC, FABRIC)},
}
# Product, architecture, compute capability and memory.
MODELS = [
    ("Tesla T4", "Turing", "7.5.0", "15Gi"),
    ("NVIDIA L4", "Ada Lovelace", "8.9.0", "23034Mi"),
    ("NVIDIA A100-SXM4-40GB", "Ampere", "8.0.0", "40Gi"),
    ("NVIDIA H100 80GB HBM3", "Hopper", "9.0.0", "81559Mi"),
]
MIG_PROFILES = {"1g.5gb": ("4864Mi", "14"), "2g.10gb": ("9856Mi", "28"), "3g.20gb": ("19968Mi", "42")}
MIG_LAYOUTS = [
    ["1g.5gb", "1g.5gb", "2g.10gb", "3g.20gb"],
    ["3g.20gb", "3g.20gb"],
    ["1g.5gb", "2g.10gb", "2g.10gb"],
]
DEVICE_TAINTS = [
    {"key": "example.com/unhealthy", "value": "ecc", "effect": "NoSchedule"},
    {"key": "example.com/firmware-update", "effect": "NoExecute"},
]


class Offer(NamedTuple):
    """A published device that a pod on `node` could hold."""

    node: str
    device_class: str
    spec: dict  # of its slice
    device: dict


def counters(parts):
    return {f"part-{part}": {"value": "1"} for part in parts}


class RandomSlices(RandomCluster):
    def __init__(self, seed, version, modern):
        """`modern` needs the gates for device taints and partitionable devices."""
        super().__init__(seed, version)
        self.nodes = [f"node-{i:02}" for i in range(self.dice.randint(12, 18))]
        self.modern = modern
        self.troubled = self.dice.choice(self.nodes)  # the node with an incomplete pool
        self.labels, self.offers = {}, []

    def uuid(self):
        return str(uuid.UUID(int=self.dice.getrandbits(128), version=4))

    def cluster_wide(self):
        yield from super().cluster_wide()
        labels = {"resource.kubernetes.io/admin-access": "true"}
        yield k.resource("v1", "Namespace", OPERATORS, metadata={"labels": labels})
        for name, expressions in CLASSES.items():
            yield k.resource(API, "DeviceClass", name, spec={"selectors": cel(expressions)})
        if self.modern:
            spec = {"deviceSelector": {"driver": NIC, "device": "nic-1"}, "taint": DEVICE_TAINTS[0]}
            yield k.resource(f"{API}alpha3", "DeviceTaintRule", "recalled", spec=spec)

    def equipped_node(self, name, kind):
        dice = self.dice
        node, csi_node = self.node(name)
        self.labels[name] = node["metadata"]["labels"]
        allocatable = node["status"]["allocatable"]
        allocatable |= {"cpu": dice.choice(["3920m", "7910m"]), "memory": "32G", "pods": "110"}
        if kind == "plugin":  # GPUs counted by a device plugin, not published by a DRA driver
            allocatable["nvidia.com/gpu"] = dice.choice(["1", "4"])
        elif "nvidia.com/gpu" in allocatable:
            allocatable["nvidia.com/gpu"] = "0"  # what a removed device plugin leaves behind
        yield from (node, csi_node)
        if kind == MIG and self.modern and dice.chance(0.7):
            yield from self.partitioned_pool(name)
        elif kind in (GPU, MIG):
            yield from self.local_pool(name, GPU, kind, self.gpus() if kind == GPU else self.mig_instances())
        elif kind == EXAMPLE:
            yield from self.local_pool(name, EXAMPLE, EXAMPLE, self.example_gpus())
        if self.dice.chance(0.7):
            yield from self.local_pool(name, NIC, NIC, self.nics())

    def nvidia_attributes(self, model):
        product, architecture, capability, _ = model
        driver, cuda = self.dice.choice(
            [("550.90.7", "12.4.0"), ("570.124.6", "12.8.0"), ("580.65.6", "13.0.0")]
        )
        return {
            "productName": product,
            "brand": "Nvidia",
            "architecture": architecture,
            "cudaComputeCapability": capability,
            "driverVersion": driver,
            "cudaDriverVersion": cuda,
            **({"addressingMode": "HMM"} if self.dice.chance(0.5) else {}),
        }

    def gpus(self):
        model = self.dice.choice(MODELS)
        common = self.nvidia_attributes(model) | {"type": "gpu"}
        return [
            describe(
                f"gpu-{i}",
                common | {"uuid": f"GPU-{self.uuid()}", PCIE_ROOT: f"pci0000:{i // 2}0"},
                memory=model[3],
            )
            for i in range(self.dice.choice([1, 2, 4, 4, 8]))
        ]

    def mig_instances(self):
        devices = []
        common = self.nvidia_attributes(MODELS[2]) | {"type": "mig"}
        for gpu in range(2):
            parent = common | {"parentUUID": f"GPU-{self.uuid()}"}
            for i, profile in enumerate(self.dice.choice(MIG_LAYOUTS)):
                memory, processors = MIG_PROFILES[profile]
                attributes = parent | {"profile": profile, "uuid": f"MIG-{self.uuid()}"}
                devices.append(
                    describe(f"gpu-{gpu}-mig-{i}", attributes, memory=memory, multiprocessors=processors)
                )
        return devices

    def example_gpus(self):
        common = {
            "model": "LATEST-GPU-MODEL",
            "driverVersion": self.dice.choice(["1.0.0", "1.1.0-rc.1", "1.9.0"]),
        }
        if self.dice.chance(0.5):
            common["preview"] = self.dice.chance(0.5)
        return [
            describe(f"gpu-{i}", common | {"index": i, "uuid": f"gpu-{self.uuid()}"}, memory="80Gi")
            for i in range(self.dice.choice([2, 3, 4]))
        ]

    def nics(self):
        devices = []
        for i in range(self.dice.randint(1, 3)):
            attributes = {"rdma": self.dice.chance(0.6), "numaNode": i % 2}
            attributes |= {"sriov": self.dice.chance(0.5)} if self.dice.chance(0.5) else {}
            root = {PCIE_ROOT: f"pci0000:{self.dice.randrange(3)}0"} if self.dice.chance(0.85) else {}
            devices.append(
                describe(f"nic-{i}", attributes | root, bandwidth=self.dice.choice(["50G", "100G", "200G"]))
            )
        return devices

    def slice(self, driver, pool, reach, devices, generation=1, count=1):
        self.serial += 1
        pool_spec = {"name": pool, "generation": generation, "resourceSliceCount": count}
        spec = {"driver": driver, "pool": pool_spec, "devices": devices, **reach}
        return k.resource(API, "ResourceSlice", f"{pool}-{driver}-{self.serial:04}", spec=spec)

    def local_pool(self, node, driver, device_class, devices):
        reach, generation = {"nodeName": node}, self.dice.randint(2, 5)
        if len(devices) > 1 and self.dice.chance(
            0.25
        ):  # an outdated slice still lists devices that have gone
            yield self.slice(driver, node, reach, devices, generation - 1)
            devices = devices[: len(devices) // 2]
        if self.modern:
            devices = [
                d | {"taints": self.dice.some(DEVICE_TAINTS)} if self.dice.chance(0.15) else d
                for d in devices
            ]
        parts = [devices[:1], devices[1:]] if len(devices) > 1 and self.dice.chance(0.25) else [devices]
        for part in parts:
            published = self.slice(driver, node, reach, part, generation, len(parts))
            self.offers += [Offer(node, device_class, published["spec"], device) for device in part]
            yield published

    def incomplete_pool(self, node):
        yield self.slice(EXAMPLE, f"{node}-hotplug", {"nodeName": node}, self.example_gpus(), count=2)

    def partitioned_pool(self, node):
        """Two GPUs, each offered whole, in halves and in quarters. Counters share the slice, as in 1.34."""
        common = self.nvidia_attributes(MODELS[2]) | {"type": "mig"}
        sizes = {"7g.40gb": [range(4)], "3g.20gb": [range(2), range(2, 4)], "1g.5gb": [[0], [1], [2], [3]]}
        devices, sets = [], []
        for gpu in ("gpu-0", "gpu-1"):
            parent = common | {"parentUUID": f"GPU-{self.uuid()}"}
            sets.append({"name": gpu, "counters": counters(range(4))})
            for profile, parts in ((profile, parts) for profile, each in sizes.items() for parts in each):
                amounts = {"memory": f"{10 * len(parts)}Gi", "multiprocessors": str(14 * len(parts))}
                device = describe(f"part-{len(devices)}", parent | {"profile": profile}, **amounts)
                devices.append(
                    device | {"consumesCounters": [{"counterSet": gpu, "counters": counters(parts)}]}
                )
        published = self.slice(GPU, node, {"nodeName": node, "sharedCounters": sets}, devices)
        # One for each GPU, since two partitions might overlap.
        held = (self.dice.choice(devices[:7]), self.dice.choice(devices[7:]))
        self.offers += [Offer(node, MIG, published["spec"], device) for device in held]
        yield published

    def network_pools(self):
        def channels(tier):
            return [describe(f"channel-{i}", {"tier": tier}) for i in range(self.dice.randint(1, 3))]

        zone = self.dice.choice(ZONES)
        in_zone = [name for name in self.nodes if self.labels[name].get(ZONE) == zone]
        for tier, reach, users in [
            ("region", {"allNodes": True}, self.nodes),
            ("zone", {"nodeSelector": k.node_terms(ZONE, zone)}, in_zone),
        ]:
            published = self.slice(FABRIC, tier, reach, channels(tier))
            spec = published["spec"]
            self.offers += [
                Offer(self.dice.choice(users), FABRIC, spec, device) for device in spec["devices"] if users
            ]
            yield published
        if self.modern:
            reaches = [{"nodeName": self.dice.choice(self.nodes)}]
            reaches += [
                {"nodeSelector": k.node_terms(POOL, pool)} for pool in self.dice.sample(rules.POOLS, 2)
            ]
            devices = [device | reach for device, reach in zip(channels("rack"), reaches, strict=False)]
            yield self.slice(FABRIC, "rack", {"perDeviceNodeSelection": True}, devices)
