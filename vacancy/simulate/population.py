"""Creating and deleting pods in a simulation, and the record of what became of each."""

from collections import Counter

from msgspec.structs import replace

from vacancy.cluster.meta import Owner
from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.reference import ObjectRef
from vacancy.fit.cluster import GONE, Cluster
from vacancy.simulate.admission import pod_from, refusals
from vacancy.simulate.binding import create_claim
from vacancy.simulate.quotas import Excess, Quotas
from vacancy.simulate.strategy import Chooser


class Population:
    def __init__(self, fork: Cluster, chooser: Chooser) -> None:
        self.cluster, self.chooser = fork, chooser
        self.quotas = Quotas(fork.snapshot)
        self.started: set[int] = set()  # placed by the simulation, and so taken to become ready
        self.created: list[int] = []
        self.deleted: list[int] = []
        self.refused: dict[ObjectRef, list[str | Excess]] = {}  # by workload: why its next pod is not created

    def ready(self, row: int) -> bool:
        return bool(self.cluster.node_of[row] >= 0) and (
            row in self.started or self.cluster.pods.items[row].ready
        )

    def alive(self, rows: list[int]) -> list[int]:
        node_of = self.cluster.node_of
        return [row for row in rows if node_of[row] != GONE]

    def admit(self, template: PodTemplate, namespace: str, name: str, owner: Owner | None) -> Pod:
        pod = pod_from(template, namespace, name, self.cluster.snapshot)
        return replace(pod, metadata=replace(pod.metadata, owner_references=(owner,) if owner else ()))

    def create(self, workload: ObjectRef, pod: Pod) -> int | None:
        """The new pod's row, or None if the API server refuses it."""
        self.refused.pop(workload, None)
        reasons: list[str | Excess] = [*refusals(pod, self.cluster.snapshot), *self.quotas.excesses(pod)]
        if reasons:
            self.refused[workload] = reasons
            return None
        for volume in pod.spec.volumes:
            if volume.ephemeral and (name := pod.claim_name(volume)):
                create_claim(self.cluster, volume.ephemeral.volume_claim_template, name, pod, owned=True)
        self.quotas.charge(pod)
        self.created.append(self.cluster.add(pod))
        return self.created[-1]

    def delete(self, row: int) -> None:
        self.cluster.remove(row)
        self.note_deleted([row])

    def note_deleted(self, rows: list[int]) -> None:
        for row in rows if self.cluster.snapshot.all(ResourceQuota) else ():
            self.quotas.refund(self.cluster.pods.items[row])
        self.deleted += rows

    def least_valued(self, rows: list[int], related: list[int]) -> list[int]:
        """The order in which a ReplicaSet gives up pods: unplaced, unready, most crowded by `related`."""
        node_of = self.cluster.node_of
        crowding = Counter(node_of[related].tolist())

        def value(row: int) -> tuple[bool, bool, int]:
            return node_of[row] >= 0, self.ready(row), -crowding[node_of[row]]

        return sorted(self.chooser.order(rows[::-1]), key=value)
