"""The PreFilter checks that refuse a pod outright because of one of its claims."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.cluster.pod import Volume
from vacancy.cluster.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from vacancy.fit.attempt import Attempt
from vacancy.fit.rejection import Rejection

UNBOUND = "pod has unbound immediate PersistentVolumeClaims"


@dataclass(eq=False)
class ClaimRefused(Rejection):
    claim: str
    cause: str
    message: str
    fact: str

    depends_on_pods = False

    @property
    def code(self) -> str:
        return self.cause

    @property
    def reason(self) -> str:
        return self.message

    @property
    def label(self) -> str:
        return f"Claim {self.claim} {self.fact}"

    def explain(self, node: int) -> str:
        return f"claim {self.claim} {self.fact}"


Refusal = tuple[str, str, str, str]  # ClaimRefused's fields


def refused_claims(attempt: Attempt) -> list[ClaimRefused]:
    """In the scheduler's order; it reports the first."""
    if not attempt.has_volumes:
        return []
    firsts: dict[str, Refusal] = {}
    for check in (_missing, _unusable, _unbound, _without_volume):
        for refusal in check(attempt):
            firsts.setdefault(refusal[0], refusal)
    return [ClaimRefused(attempt.cluster.nodes.everywhere(), *refusal) for refusal in firsts.values()]


def _claims(attempt: Attempt) -> Iterator[tuple[Volume, str, PersistentVolumeClaim | None]]:
    pod = attempt.pod
    for volume in pod.spec.volumes:
        if name := pod.claim_name(volume):
            yield volume, name, attempt.cluster.volumes.claim(pod.namespace, name)


def _missing(attempt: Attempt) -> Iterator[Refusal]:
    for volume, name, claim in _claims(attempt):
        message = f'persistentvolumeclaim "{name}" not found'
        if not (claim or volume.ephemeral) and attempt.confirms_missing(PersistentVolumeClaim, message):
            yield name, "claim-missing", message, "does not exist"


def _unusable(attempt: Attempt) -> Iterator[Refusal]:
    pod = attempt.pod
    for volume, name, claim in _claims(attempt):
        if claim is None:
            message = f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
            if volume.ephemeral and attempt.confirms_missing(PersistentVolumeClaim, message):
                yield name, "claim-missing", message, "has not been created yet"
        elif claim.status.phase == "Lost":
            lost = claim.spec.volume_name
            message = f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{lost}"'
            yield name, "claim-unbound", message, f"has lost its volume, {lost}"
        elif claim.terminating:
            yield (
                name,
                "claim-unbound",
                f'persistentvolumeclaim "{name}" is being deleted',
                "is being deleted",
            )
        elif volume.ephemeral and not (claim.controller and claim.controller.uid == pod.metadata.uid):
            message = f"PVC {claim.key} was not created for pod {pod.key} (pod is not owner)"
            yield name, "claim-unbound", message, "belongs to another pod"


def _unbound(attempt: Attempt) -> Iterator[Refusal]:
    volumes, snapshot = attempt.cluster.volumes, attempt.cluster.snapshot
    for claim in volumes.claims_of(attempt.pod):
        if claim.bound:
            continue
        storage_class = volumes.storage_class(claim.class_name)
        if claim.spec.volume_name or not claim.class_name:
            yield claim.name, "claim-unbound", UNBOUND, "is not bound"
        elif storage_class is None and snapshot.knows(StorageClass):
            fact = f"names StorageClass {claim.class_name}, which does not exist"
            yield claim.name, "storage-class-missing", UNBOUND, fact
        elif attempt.confirms_missing(StorageClass, UNBOUND) and not (
            storage_class and storage_class.waits_for_consumer
        ):
            yield claim.name, "claim-unbound", UNBOUND, "is not bound"


def _without_volume(attempt: Attempt) -> Iterator[Refusal]:
    volumes = attempt.cluster.volumes
    for claim in volumes.claims_of(attempt.pod, ephemeral=False):
        name = claim.spec.volume_name
        message = f'persistentvolume "{name}" not found'
        if claim.bound and not volumes.volume(name) and attempt.confirms_missing(PersistentVolume, message):
            yield claim.name, "claim-unbound", message, f"is bound to volume {name}, which does not exist"
