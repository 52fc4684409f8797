"""Rendered manifests: the objects that are modelled, and the pod templates inside all others."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from yaml import Node, YAMLError
from yaml.constructor import SafeConstructor

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.managers import CustomObject
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.workloads import CronJob, Workload
from vacancy.intake import unusable
from vacancy.intake.files import File
from vacancy.intake.forms import in_utf8, read_file
from vacancy.intake.objects import Malformed, build
from vacancy.intake.yaml import YamlConverter
from vacancy.release.sources import Location, WrittenObject, documents, pod_specs

STANDARD_INPUT = "standard input"
# Their `containers` are patterns that other pods are matched against.
_POLICY_GROUPS = ("kyverno.io", "gatekeeper.sh")
_ANNOTATIONS = ("vacancy/request-reason", "helm.sh/hook")


class Manifest(NamedTuple):
    object: Resource
    source: Location


class EmbeddedPod(NamedTuple):
    """A pod template in an object of a kind that is not modelled. It has that object's metadata."""

    kind: str
    pod: Pod
    source: Location


@dataclass
class Rendered:
    manifests: list[Manifest] = field(default_factory=list)
    embedded: list[EmbeddedPod] = field(default_factory=list)


def read_manifests(files: Iterable[File]) -> Rendered:
    rendered, names, any_objects = Rendered(), [], False
    with closing(YamlConverter()) as yaml:
        for file in files:
            names.append(file.name)
            data = bytes(in_utf8(file.data))
            try:
                any_objects |= _read(file, data, yaml, rendered)
            except Malformed as error:
                unrendered = b"{{" in data and b"# Source: " not in data
                hint = " If it is a chart's template, check the output of helm template instead." * unrendered
                raise InvalidInput(f"{file.name}: {error}.{hint}") from error
    if not any_objects:
        raise InvalidInput(f"{names[0] if len(names) == 1 else 'the input'} holds no Kubernetes manifest.")
    return rendered


def _read(file: File, data: bytes, yaml: YamlConverter, rendered: Rendered) -> bool:
    """Whether the file holds any object, even one that has no bearing on scheduling."""
    # Given a bundle's file, intake passes over what it cannot parse or does not know.
    named = file._replace(name=file.name.rpartition("/")[2], bundled=False) if _has_pods(data) else file
    objects = [item for item in read_file(named, yaml).real if not isinstance(item, CustomObject)]
    if not (objects or b"apiVersion" in data or b"# Source: " in data):
        if file.bundled:
            return False
        raise InvalidInput(f"{file.name} {unusable.reason(file)}.")
    modelled = {(item.ref.kind, item.api_version, item.namespace, item.name): item for item in objects}
    sources = {}
    for document in documents(file.name, data) if objects or _has_pods(data) else ():
        if item := modelled.get(_identity(document)):
            sources[item.ref] = document.source()
        if not isinstance(item, Workload | CronJob | Pod):
            rendered.embedded += _embedded(document)
    rendered.manifests += [Manifest(item, sources.get(item.ref, Location(file.name))) for item in objects]
    return True


def _has_pods(data: bytes) -> bool:
    return b"containers" in data and b"apiVersion" in data


def _identity(document: WrittenObject) -> tuple[str, str, str, str]:
    name = document.text("metadata", "name") or document.text("metadata", "generateName")
    return document.text("kind"), document.text("apiVersion"), document.text("metadata", "namespace"), name


def _embedded(document: WrittenObject) -> Iterator[EmbeddedPod]:
    kind, api_version, namespace, name = _identity(document)
    if api_version.partition("/")[0].endswith(_POLICY_GROUPS):
        return
    notes = {key: document.text("metadata", "annotations", key) for key in _ANNOTATIONS}
    metadata = {"name": name or "unnamed", "namespace": namespace, "annotations": notes}
    for spec in pod_specs(document.node):
        try:
            pod = build(Pod, {"metadata": metadata, "spec": _containers_of(spec)})
        except (Malformed, YAMLError, ValueError, TypeError) as error:
            detail = str(error).partition(": ")[2] if isinstance(error, Malformed) else "it is malformed"
            raise Malformed(f"a pod template in {kind or 'the object'} {name}: {detail}") from error
        yield EmbeddedPod(kind or "Object", pod, document.source(spec))


def _containers_of(spec: Node) -> dict[str, Any]:
    """An entry with no image and no resources only patches a container that an operator defines."""
    written = SafeConstructor().construct_document(spec)
    lists = {
        key: [each for each in written.get(key) or () if not isinstance(each, dict) or _is_whole(each)]
        for key in ("containers", "initContainers")
    }
    return lists | {"resources": written.get("resources")}


def _is_whole(container: dict[str, Any]) -> bool:
    return "image" in container or "resources" in container
