"""Commands that edit a workload's pods, and that fail if the workload is no longer as it was seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.remedies.remedy import Aim
from vacancy.remedies.step import Step
from vacancy.simulate.changes import AnyChange, Evict
from vacancy.simulate.members import members


class Edit(NamedTuple):
    """None stands for an absent field. With `new` equal to `old`, it only asserts."""

    path: str
    old: object
    new: object

    def reversed(self) -> "Edit":
        return Edit(self.path, self.new, self.old)


def pointer(*parts: str | int) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def patch_command(item: Resource, edits: Sequence[Edit], *options: str, prefix: str = "") -> str:
    text = msgspec.json.encode(
        [operation for edit in edits for operation in _operations(edit, prefix)]
    ).decode()
    kind = KINDS[type(item).__name__]
    # A custom resource's short name may belong to several groups.
    target = f"{kind.resource if 'karpenter' in kind.group else kind.name.lower()}/{item.name}"
    return kubectl("patch", target, "--type=json", "-p", text, *options, namespace=item.namespace)


def _operations(edit: Edit, prefix: str) -> Iterator[dict[str, object]]:
    path = prefix + edit.path
    yield {"op": "test", "path": path, "value": edit.old}
    if edit.new is None and edit.old is not None:
        yield {"op": "remove", "path": path}
    elif edit.new != edit.old:
        yield {"op": "add" if edit.old is None else "replace", "path": path, "value": edit.new}


def helm_warning(item: Resource) -> str:
    release = item.metadata.annotations.helm_release
    if not release and item.labels.get("app.kubernetes.io/managed-by") != "Helm":
        return ""
    which = f"Helm release {release}" if release else "its Helm release"
    return f"The next upgrade of {which} reverts this unless its values change too."


@dataclass
class Manifest:
    """A workload whose template can be patched, or a waiting pod that can be replaced."""

    item: Deployment | StatefulSet | DaemonSet | Pod
    cluster: Cluster

    @staticmethod
    def of(ref: str, cluster: Cluster) -> "Manifest | None":
        item = cluster.snapshot.find(ref)
        if isinstance(item, Deployment | StatefulSet | DaemonSet) or (
            isinstance(item, Pod) and item.unplaced
        ):
            return Manifest(item, cluster)
        return None

    @property
    def spec(self) -> PodSpec:
        return self.item.spec if isinstance(self.item, Pod) else self.item.spec.template.spec

    def step(
        self,
        kind: str,
        rank: int,
        summary: str,
        changes: Sequence[AnyChange],
        edits: Sequence[Edit],
        risk: str,
        aim: Aim = "root",
    ) -> Step:
        item, blocking = self.item, self._blocking()
        if isinstance(item, Pod):
            edited = patch_command(item, edits, "--dry-run=client", "-o", "json", prefix="/spec")
            commands, undo = (
                [f"{edited} | {kubectl('replace', '--force', '-f', '-', namespace=item.namespace)}"],
                [],
            )
            risk += " The waiting pod is deleted and created again."
        else:
            commands = [patch_command(item, edits, prefix="/spec/template/spec")]
            target = f"{type(item).__name__.lower()}/{item.name}"
            undo = [kubectl("rollout", "undo", target, namespace=item.namespace)]
        if blocking:
            names = [pod.name for pod in blocking]
            commands.append(kubectl("delete", "pod", *names, "--ignore-not-found", namespace=item.namespace))
        return Step(
            kind=kind,
            aim=aim,
            rank=rank,
            summary=summary,
            changes=[*changes, *(Evict(pod.key) for pod in blocking)],
            commands=commands,
            undo=undo,
            risk=risk.strip(),
            warning=helm_warning(item),
        )

    def _blocking(self) -> list[Pod]:
        """A StatefulSet does not update past a pod that is not ready, even one that never started."""
        rows = members(self.cluster, self.item.ref) if isinstance(self.item, StatefulSet) else []
        return [self.cluster.pods.items[row] for row in rows if self.cluster.node_of[row] == WAITING]
