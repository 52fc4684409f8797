"""Repairs of Karpenter's own installation. Each command is the same in Helm 3 and Helm 4."""

import shlex
from collections.abc import Sequence

from vacancy.autoscaler.controller.presence import Presence
from vacancy.autoscaler.karpenter.drift import chart_version
from vacancy.autoscaler.releases import OLDEST_KARPENTER, version
from vacancy.cluster.autoscaling import Lease
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import Deployment
from vacancy.fixes.fix import Fix
from vacancy.fixes.managers import helm, managers_of

_MAY_DISRUPT = "Once it runs, it may also replace nodes that have drifted or expired."


def _source(chart: str, release: str) -> str:
    named = shlex.quote(release) if version(release) else '"${KARPENTER_VERSION:?}"'
    return f"""{chart or '"${KARPENTER_CHART:?}"'} --version {named}"""


def install_definitions(chart: str, release: str) -> Fix:
    """Not as a release: Helm 4 refuses to adopt CRDs that differ, and an uninstall would delete them."""
    apply = kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=helm", "-f", "-")
    command = f"helm show crds {_source(chart, release)} | {apply}"
    return Fix(kind="install-crds", summary="Install Karpenter's CRDs", commands=[command])


def realign(chart: str, deployment: Deployment, snapshot: Snapshot) -> Fix:
    wanted = chart_version(deployment)
    fix = Fix(
        kind="align-image",
        summary=f"Bring Karpenter's image up to its chart's {wanted}",
        risk="If the release's own values pin controller.image, remove that too. Upgrade the CRDs first.",
    )
    if manager := _other_manager([deployment], snapshot):
        fix.summary += f", in {manager}"
        return fix
    release = _release_of(deployment) or (deployment.namespace, deployment.name)
    fix.commands = [f"{helm(release, 'upgrade')} {_source(chart, wanted)} --reset-then-reuse-values"]
    fix.undo = [helm(release, "rollback")]
    return fix


def surviving_version(presence: Presence) -> str:
    return next(filter(None, map(chart_version, presence.remains())), "")


def reinstall(chart: str, presence: Presence, leftovers: Sequence[ObjectRef]) -> Fix:
    remains, snapshot = presence.remains(), presence.snapshot
    fix = Fix(kind="reinstall-controller", summary="Reinstall Karpenter's controller", risk=_MAY_DISRUPT)
    if manager := _other_manager(remains, snapshot):
        fix.summary += f", by syncing {manager}"
        return fix
    surviving = next(filter(None, map(_release_of, remains)), None)
    leases = [lease for lease in snapshot.all(Lease) if lease.name == presence.signature.lease]
    release = surviving or (
        next((each.namespace for each in (*remains, *leases)), "kube-system"),
        "karpenter",
    )
    # A release that outlived its Deployment still holds the values, such as the interruption queue.
    source = _source(chart, surviving_version(presence))
    command = f"{helm(release, 'upgrade')} {source} --reset-then-reuse-values"
    if surviving:
        fix.summary += f" from Helm release {release[1]}, which still exists"
    else:
        command += f" --install {_first_values(remains)}"
        fix.risk += f" {_first_install(snapshot)}"
    # Helm 4 will not adopt an object whose fields someone else has set, and the chart makes these again.
    stale = [ref for ref in leftovers if ref.namespace == release[0]]
    fix.commands = [
        kubectl("delete", *(f"{ref.kind.lower()}/{ref.name}" for ref in stale), namespace=release[0])
    ] * bool(stale)
    fix.commands.append(command + " --take-ownership" * bool(leftovers))
    if stale:
        fix.risk += f" It replaces {listed(stale)}, which no release owns, and takes Helm 3.17 or later."
    # Uninstalling would also delete what the release had adopted.
    selector = f"app.kubernetes.io/instance={release[1]},app.kubernetes.io/name=karpenter"
    fix.undo = [kubectl("scale", "deployment", "-l", selector, "--replicas=0", namespace=release[0])]
    return fix


def _first_values(remains: Sequence[Resource]) -> str:
    roles = (role for item in remains if (role := item.metadata.annotations.role_arn))
    values = [
        shlex.quote(rf"serviceAccount.annotations.eks\.amazonaws\.com/role-arn={role}") for role in roles
    ]
    return " ".join(f"--set {each}" for each in ('"settings.clusterName=${CLUSTER_NAME:?}"', *values[:1]))


def _first_install(snapshot: Snapshot) -> str:
    oldest = OLDEST_KARPENTER.get((version(snapshot.server_version) or (0, 0))[1])
    return (
        "If Helm lists a release in another namespace (helm list -A), use that one. A new release needs "
        "settings.interruptionQueue too, if the cluster has such a queue."
    ) + (f" This Kubernetes needs Karpenter {oldest} or later." if oldest else "")


def _release_of(item: Resource) -> tuple[str, str] | None:
    notes = item.metadata.annotations
    return (notes.helm_namespace or item.namespace, notes.helm_release) if notes.helm_release else None


def _other_manager(items: Sequence[Resource], snapshot: Snapshot) -> str:
    """Argo CD or Flux, beside which a run of Helm would fail or be undone."""
    managers = (manager for item in items for manager in managers_of(item, snapshot))
    return next((each.name for each in managers if each.name.startswith(("Argo CD", "Flux"))), "")
