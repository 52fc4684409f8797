"""Whether the CRDs that Karpenter needs are served."""

from collections.abc import Iterator

from vacancy.autoscaler.controller.installation import Installation
from vacancy.autoscaler.karpenter.causes import CrdMissing
from vacancy.autoscaler.releases import BETA_API, STABLE_API, Version, version
from vacancy.cluster.autoscaling import CustomResourceDefinition
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.karpenter import EC2NodeClass, NodeClaim, NodePool
from vacancy.cluster.meta import Resource
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.findings.finding import Finding

_KINDS: dict[str, type[Resource]] = {
    "nodepools.karpenter.sh": NodePool,
    "nodeclaims.karpenter.sh": NodeClaim,
    "ec2nodeclasses.karpenter.k8s.aws": EC2NodeClass,
}
_ALPHA = {"provisioners.karpenter.sh": "v1alpha5"}


def api_of(release: Version | None) -> str:
    if release is None or release >= STABLE_API:
        return "v1"
    return "v1beta1" if release >= BETA_API else "v1alpha5"


def missing_definitions(snapshot: Snapshot, installation: Installation | None) -> Finding | None:
    """For a controller that is not running. One that runs has found its CRDs, whatever the input holds."""
    release = version(installation.tag) if installation else None
    unserved = dict(_unserved(snapshot, release, installation))
    logged = installation.signals(snapshot, "crd-missing") if installation else []
    logged = [signal for signal in logged if not _since_served(signal.text, snapshot)]
    if not (unserved or logged):
        return None
    evidence = (*(observe(signal, "text") for signal in logged[:2]), *unserved.values())
    subject = ObjectRef.of("CustomResourceDefinition", next(iter(unserved))) if unserved else CLUSTER
    said = logged[0].text if logged else ""
    finding = Finding.of(
        CrdMissing(subject, "Karpenter", (*unserved,), api_of(release), bool(installation), said), evidence
    )
    return finding if logged else finding.assuming("The snapshot lists every CustomResourceDefinition.")


def _unserved(
    snapshot: Snapshot, release: Version | None, installation: Installation | None
) -> Iterator[tuple[str, Evidence]]:
    for name, api in _needed(snapshot, release, installation).items():
        definition = snapshot.get(CustomResourceDefinition, name)
        if definition is None and _absent(name, snapshot):
            yield name, derived(ObjectRef("CustomResourceDefinition"), name, "absent", "inferred", verb="get")
        elif definition and definition.spec.versions and release and not _serves(definition, api):
            yield name, observe(definition, "spec.versions", 0, "name")


def _needed(snapshot: Snapshot, release: Version | None, installation: Installation | None) -> dict[str, str]:
    api = api_of(release)
    if api == "v1alpha5" or (release is None and snapshot.get(CustomResourceDefinition, *_ALPHA)):
        return _ALPHA
    image = installation.container.image if installation else ""
    classes = {pool.spec.template.spec.node_class_ref.kind for pool in snapshot.all(NodePool)}
    on_aws = "EC2NodeClass" in classes or image.startswith("public.ecr.aws/karpenter/")
    return {name: api for name, kind in _KINDS.items() if on_aws or kind is not EC2NodeClass}


def _absent(name: str, snapshot: Snapshot) -> bool:
    kind = _KINDS.get(name)
    if kind and snapshot.coverage(kind) == Coverage.ABSENT:
        return True
    # An object whose own definition is not listed shows that the list is partial.
    held = [defined for defined, each in _KINDS.items() if snapshot.all(each)]
    return snapshot.knows(CustomResourceDefinition) and all(
        snapshot.get(CustomResourceDefinition, defined) for defined in held
    )


def _serves(definition: CustomResourceDefinition, api: str) -> bool:
    return any(served.name == api and served.served for served in definition.spec.versions)


def _since_served(logged: str, snapshot: Snapshot) -> bool:
    """A previous container's log can outlive the fault."""
    for name, kind in _KINDS.items():
        if f'"{kind.__name__}"' in logged and (definition := snapshot.get(CustomResourceDefinition, name)):
            return _serves(definition, logged.rstrip('"').rpartition("/")[2])
    return False
