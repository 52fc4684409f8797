"""Running pods that could not come back if their node failed: their volume holds them to a full zone."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.storage import place_of
from vacancy.cluster.observe import derived
from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.storage import PersistentVolume
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Mask


def risks(scene: Scene) -> Iterator[Finding]:
    if not (scene.sees_all_nodes and scene.sees_all_pods and scene.snapshot.all(PersistentVolume)):
        return
    stranded: defaultdict[str, list[tuple[Pod, PersistentVolume]]] = defaultdict(list)
    for row, volume, reach in _zonal(scene):
        if not _could_move(scene, row, reach):
            stranded[str(volume.spec.node_affinity.required)].append((scene.cluster.pods.items[row], volume))
    for pairs in stranded.values():
        place, fact = place_of(pairs[0][1])
        if fact and place.startswith("in "):
            names = dict.fromkeys(short_name(workload_ref(pod, scene.snapshot)) for pod, _ in pairs)
            yield Finding(
                "zone-without-spare-room",
                pairs[0][1].ref,
                f"A node failure would leave {listed(names, most=3)} Pending until a node is added: "
                f"the volume is {place}, where no other node has room.",
                [fact, derived(pairs[0][0].ref, "other nodes in its zone with room", "0")],
                basis="simulated",
                pods=[pod.key for pod, _ in pairs],
            )


def _zonal(scene: Scene) -> Iterator[tuple[int, PersistentVolume, Mask]]:
    cluster = scene.cluster
    for row, pod in enumerate(cluster.pods.items):
        if any(each.persistent_volume_claim for each in pod.spec.volumes) and cluster.node_of[row] >= 0:
            for claim in cluster.volumes.claims_of(pod, ephemeral=False):
                volume = cluster.volumes.volume(claim.spec.volume_name)
                if volume and (required := volume.spec.node_affinity.required):
                    yield row, volume, cluster.nodes.selected(required, fields=False)
                    break


def _could_move(scene: Scene, row: int, reach: Mask) -> bool:
    """By room alone, so a pod that this passes may still be refused."""
    cluster = scene.cluster
    amounts = cluster.pods.amounts(row)

    def roomy() -> list[int]:
        fits = [cluster.free(resource) >= amount for resource, amount in amounts.items()]
        return [*np.flatnonzero(np.logical_and.reduce([reach, ~cluster.nodes.cordoned, *fits]))[:2]]

    hosts = cluster.remember(("roomy", reach.tobytes(), tuple(amounts.items())), roomy)
    return any(host != cluster.node_of[row] for host in hosts)
