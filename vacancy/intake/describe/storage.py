"""Described claims, volumes and storage classes."""

import re
from typing import Any

from vacancy.cluster.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from vacancy.intake.describe.outline import Section
from vacancy.intake.objects import Malformed, build

_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}
_OPERATORS = {name.lower(): name for name in ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")}
_EXPRESSION = re.compile(rf"(\S+) ({'|'.join(_OPERATORS)})(?: \[(.*)\])?")


def claim(described: Section) -> PersistentVolumeClaim:
    """The size and modes are its volume's, so a claim that is not bound shows neither."""
    spec = _claim_spec(described) | {"volumeName": described["Volume"].value}
    status = {"phase": described["Status"].value}
    return build(PersistentVolumeClaim, {"metadata": described.metadata, "spec": spec, "status": status})


def claim_template(described: Section) -> dict[str, Any]:
    return {"metadata": described.metadata, "spec": _claim_spec(described)}


def volume(described: Section) -> PersistentVolume:
    namespace, _, name = described["Claim"].value.partition("/")
    terms = [{"matchExpressions": term} for term in _terms(described["Node Affinity"]["Required Terms"])]
    spec = {
        "capacity": {"storage": described["Capacity"].value or None},
        "accessModes": _modes(described),
        "storageClassName": described["StorageClass"].value,
        "volumeMode": described["VolumeMode"].value or None,
        "claimRef": {"kind": "PersistentVolumeClaim", "namespace": namespace, "name": name} if name else None,
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms} if terms else None},
        **_source(described["Source"]),
    }
    status = {"phase": described["Status"].value}
    return build(PersistentVolume, {"metadata": described.metadata, "spec": spec, "status": status})


def storage_class(described: Section) -> StorageClass:
    default = "true" if described["IsDefaultClass"].yes else None
    fields = {
        # Its annotations are printed in a form of their own, and this is the only one that is kept.
        "metadata": described.metadata
        | {"annotations": {"storageclass.kubernetes.io/is-default-class": default}},
        "provisioner": described["Provisioner"].value,
        "volumeBindingMode": described["VolumeBindingMode"].value,
        "allowedTopologies": [
            {"matchLabelExpressions": term} for term in _terms(described["AllowedTopologies"])
        ],
    }
    return build(StorageClass, fields)


def _claim_spec(described: Section) -> dict[str, Any]:
    size = described["Capacity"].value
    return {
        "storageClassName": described["StorageClass"].value or None,
        "accessModes": _modes(described),
        "volumeMode": described["VolumeMode"].value or None,
        "resources": {"requests": {"storage": size if size[:1].isdigit() else None}},
    }


def _modes(described: Section) -> list[str]:
    """Reads `RWO,ROX`, and a template's `[ReadWriteOnce]`."""
    words = re.findall(r"\bR\w+", described["Access Modes"].value)
    return [_MODES.get(word, word) for word in words]


def _source(source: Section) -> dict[str, Any]:
    sources = {
        "CSI": {"csi": {"driver": source["Driver"].value, "volumeHandle": source["VolumeHandle"].value}},
        "AWSElasticBlockStore": {"awsElasticBlockStore": {"volumeID": source["VolumeID"].value}},
        "GCEPersistentDisk": {"gcePersistentDisk": {"pdName": source["PDName"].value}},
        "AzureDisk": {"azureDisk": {"diskName": source["DiskName"].value}},
    }
    return sources.get(source["Type"].value.partition(" ")[0], {})


def _terms(section: Section) -> list[list[dict[str, Any]]]:
    return [list(map(_expression, term.entries)) for term in section.children.values()]


def _expression(text: str) -> dict[str, Any]:
    parts = _EXPRESSION.fullmatch(text)
    if not parts:
        raise Malformed(f"{text[:80]!r} is not a node selector term as kubectl describe prints one")
    return {
        "key": parts[1],
        "operator": _OPERATORS[parts[2]],
        "values": parts[3].split(", ") if parts[3] else [],
    }
