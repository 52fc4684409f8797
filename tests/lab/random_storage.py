"""Random storage: classes, capacity, attachments, and every state in which a pod's volume can be."""

from tests.lab import objects as k
from tests.lab.objects import HOST, ZONE, ZONES

STORAGE = "storage.k8s.io/v1"
METERED_DRIVER = "lvm.csi.example.com"
RESIDENT_STATES = ["bound"] * 5 + ["exclusive"] * 2 + ["inline", "inline", "ephemeral"]
PROBE_STATES = [
    *["bound"] * 4, *["shared", "inline", "ephemeral", "local", "metered", "lazy"] * 2,
    "anywhere", "exclusive", "zone-label", "immediate", "one-zone", "selected", "missing", "deleted",
]  # fmt: skip


class RandomStorage:
    def __init__(self, dice, nodes):
        self.dice = dice
        self.nodes = nodes
        self.in_use = []  # the claims of placed pods, for other pods to share

    def cluster_wide(self):
        yield k.storage_class("immediate", "Immediate")
        yield k.storage_class("lazy")
        yield k.storage_class("one-zone", zones=[self.dice.choice(ZONES)])
        yield k.storage_class("local", provisioner="kubernetes.io/no-provisioner")
        yield k.storage_class("metered", provisioner=METERED_DRIVER)
        yield k.resource(
            STORAGE, "CSIDriver", METERED_DRIVER, spec={"storageCapacity": self.dice.chance(0.9)}
        )
        for index in range(self.dice.randint(1, 6)):
            yield self.local_volume(f"local-{index}")
            yield self.capacity(f"capacity-{index}")
            yield from self.attachment(f"leftover-{index}")

    def local_volume(self, name):
        spec = {
            "capacity": {"storage": self.dice.choice(["5Gi", "20Gi", "50Gi"])},
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "local",
            "local": {"path": "/mnt/disk"},
            "nodeAffinity": k.pinned(HOST, self.dice.choice(self.nodes[:4])),
        }
        return k.resource("v1", "PersistentVolume", name, spec=spec, status={"phase": "Available"})

    def capacity(self, name):
        dice = self.dice
        where = dice.choice([{ZONE: dice.choice(ZONES)}, {HOST: dice.choice(self.nodes)}])
        fields = {
            "storageClassName": "metered",
            "capacity": dice.choice(["5Gi", "15Gi", "100Gi"]),
            **dice.maybe(0.9, nodeTopology={"matchLabels": where}),
            **dice.maybe(0.3, maximumVolumeSize=dice.choice(["8Gi", "40Gi"])),
        }
        return k.resource(STORAGE, "CSIStorageCapacity", name, "kube-system", **fields)

    def attachment(self, name):
        """A volume that is still attached to a node although no pod uses it."""
        volume = k.volume_for(k.claim(name, "lazy"), None)
        source = {"persistentVolumeName": volume["metadata"]["name"]}
        spec = {"attacher": k.DRIVER, "nodeName": self.dice.choice(self.nodes), "source": source}
        yield volume
        yield k.resource(STORAGE, "VolumeAttachment", name, spec=spec)

    def with_volumes(self, pod, states):
        """Yield the pod with one to three volumes, and then what they need."""
        needed, volumes = [], pod["spec"].setdefault("volumes", [])
        for index in range(self.dice.choice([1, 1, 1, 2, 3])):
            source, objects = self.volume(pod, f"v{index}", self.dice.choice(states))
            volumes.append({"name": f"v{index}", **source})
            needed += objects
        yield pod
        yield from needed

    def volume(self, pod, volume, state):
        name, namespace = f"{pod['metadata']['name']}-{volume}", pod["metadata"]["namespace"]
        if state == "inline":
            return self.inline_disk(), []
        if state == "ephemeral":
            return self.ephemeral(pod, name)
        if state == "shared":
            names = [claim for space, claim in self.in_use if space == namespace]
            return {"persistentVolumeClaim": {"claimName": self.dice.choice(names or [name])}}, []
        if "nodeName" in pod["spec"]:
            self.in_use.append((namespace, name))
        return {"persistentVolumeClaim": {"claimName": name}}, self.claim(name, namespace, state)

    def inline_disk(self):
        disk, read_only = self.dice.choice("ab"), self.dice.chance(0.5)
        sources = {
            "gcePersistentDisk": {"pdName": disk},
            "awsElasticBlockStore": {"volumeID": f"vol-{disk}"},
            "iscsi": {"targetPortal": "storage.invalid", "iqn": f"iqn.2026-01.com.example:{disk}", "lun": 0},
            "rbd": {"monitors": self.dice.some(["a.invalid", "b.invalid", "c.invalid"]), "image": disk},
        }
        kind = self.dice.choice(list(sources))
        return {kind: {**sources[kind], "readOnly": read_only}}

    def ephemeral(self, pod, name):
        placed = "nodeName" in pod["spec"]
        state = "bound" if placed else self.dice.choice(["bound", "lazy", "metered", "local", "missing"])
        objects = self.claim(name, pod["metadata"]["namespace"], state)
        if objects and (placed or self.dice.chance(0.85)):
            owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "controller": True}
            objects[-1]["metadata"]["ownerReferences"] = [owner]
        return {"ephemeral": {"volumeClaimTemplate": {"spec": k.claim(name, "lazy")["spec"]}}}, objects

    def claim(self, name, namespace, state):
        if state == "missing":
            return []
        if state in ("bound", "anywhere", "exclusive", "zone-label"):
            return self.bound_claim(name, namespace, state)
        storage_class = "lazy" if state in ("selected", "deleted") else state
        claim = k.claim(name, storage_class, namespace, self.dice.choice(["4Gi", "10Gi", "30Gi"]))
        if state == "selected":
            node = self.dice.choice(self.nodes)
            claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": node}
        if state == "deleted":
            claim["metadata"]["finalizers"] = ["example.com/slow-to-stop"]
        return [claim]

    def bound_claim(self, name, namespace, state):
        mode = "ReadWriteOncePod" if state == "exclusive" else "ReadWriteOnce"
        claim = k.claim(name, "lazy", namespace, mode=mode)
        zone = self.dice.choice([*ZONES, *ZONES, "eu-west-1d"])
        volume = k.volume_for(claim, zone if state == "bound" else None)
        volume["metadata"]["labels"] = {ZONE: zone} if state == "zone-label" else {}
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        claim["spec"]["volumeName"] = volume["metadata"]["name"]
        return [obj | {"status": {"phase": "Bound"}} for obj in (volume, claim)]
