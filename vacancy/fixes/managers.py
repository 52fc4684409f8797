"""Who manages an object, and so would take back a change made with kubectl."""

import shlex
from collections.abc import Iterator

from msgspec import Struct

from vacancy.cluster.kubectl import CONTEXT, kubectl
from vacancy.cluster.managers import ArgoApplication, FluxKustomization, HelmRelease
from vacancy.cluster.meta import Resource
from vacancy.cluster.owners import owner_chain
from vacancy.cluster.policy import HorizontalPodAutoscaler, VerticalPodAutoscaler
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot

_MANAGED_BY = "app.kubernetes.io/managed-by"
_ARGO_CD = 'argocd --argocd-context "${ARGOCD_CONTEXT:?see argocd context}" app set'


class Manager(Struct, frozen=True):
    name: str  # "Helm release web"
    reverts: str  # a sentence on when it would, and what prevents that for good
    pause: str = ""  # the command that keeps it from reverting meanwhile, if it would do so unasked
    resume: str = ""
    edit: str = ""  # for an operator, whose own resource must be edited instead
    helm_release: tuple[str, str] | None = None  # its namespace and name, if people run Helm themselves


def managers_of(item: Resource, snapshot: Snapshot) -> list[Manager]:
    """Outermost first, which is the order in which to pause them."""
    if owners := owner_chain(item, snapshot):
        # Operators copy their resource's labels, so the object's own say nothing of who applied it.
        top, found = owners[-1], snapshot.find(owners[-1])
        reference = (snapshot.find(owners[-2]) or item if owners[1:] else item).controller
        group = reference.api_version.rpartition("/")[0] if reference else ""
        name, resource = f"{top.kind} {top.name}", f"{top.kind.lower()}.{group}".rstrip(".")
        operator = Manager(
            name,
            f"The controller of {name} rewrites {item.name}, so the change must be made in the {top.kind}.",
            edit=kubectl("edit", f"{resource}/{top.name}", namespace=item.namespace),
        )
        return [*(_appliers(found, snapshot) if found else ()), operator]
    return _appliers(item, snapshot)


def _appliers(item: Resource, snapshot: Snapshot) -> list[Manager]:
    from_git = [*_argo_cd(item, snapshot), *_flux(item, snapshot), *_fleet(item)]
    return from_git or [*_helm(item)] or [*_labelled(item)]


def _argo_cd(item: Resource, snapshot: Snapshot, seen: tuple[str, ...] = ()) -> Iterator[Manager]:
    if not (instance := _argo_instance(item, snapshot)) or instance in seen:
        return
    app = _application(instance, snapshot)
    name = f"Argo CD application {instance.replace('_', '/')}"
    reverts = f"{name} reverts this at its next sync, unless Git changes too."
    automated = app.spec.sync_policy.automated if app else None
    if app and (automated is None or automated.enabled is False):
        yield Manager(name, reverts)
        return
    if app:
        # A parent application would turn syncing back on.
        yield from _argo_cd(app, snapshot, (*seen, instance))
    if app and (owner := app.controller):
        reverts += f" {owner.kind} {owner.name} turns its syncing back on unless told to ignore that field."
    policy = f"{_ARGO_CD} {_word(instance.replace('_', '/'))} --sync-policy"
    options = " --self-heal" * automated.self_heal + " --auto-prune" * automated.prune if automated else ""
    if app is None:
        reverts += " Pausing clears its self-heal and prune settings, so note them first."
    yield Manager(name, reverts, f"{policy} none", f"{policy} automated{options}")


def _argo_instance(item: Resource, snapshot: Snapshot) -> str:
    """The application's name, after `namespace_` if it lives outside Argo CD's own."""
    if tracking := item.metadata.annotations.argo_tracking_id:
        # `application:group/Kind:namespace/name`. Argo CD ignores one that was copied from another object.
        instance, _, tracked = tracking.partition(":")
        kind, _, key = tracked.partition(":")
        own = key == item.key or (not item.namespace and key.endswith(f"/{item.name}"))
        return instance if own and kind.endswith(f"/{item.ref.kind}") else ""
    # Charts set the second label too, so it counts only if there is such an application.
    common = item.labels.get("app.kubernetes.io/instance", "")
    tracked_by_label = not item.metadata.annotations.helm_release and _application(common, snapshot)
    return item.labels.get("argocd.argoproj.io/instance") or (common if tracked_by_label else "")


def _application(instance: str, snapshot: Snapshot) -> ArgoApplication | None:
    apps = snapshot.all(ArgoApplication)
    return next((app for app in apps if instance in (app.name, f"{app.namespace}_{app.name}")), None)


def _flux(item: Resource, snapshot: Snapshot) -> Iterator[Manager]:
    ignored = item.metadata.annotations.flux_reconcile == "disabled"
    for kind, group in ((FluxKustomization, "kustomize"), (HelmRelease, "helm")):
        key, namespace = (
            item.labels.get(f"{group}.toolkit.fluxcd.io/{x}", "") for x in ("name", "namespace")
        )
        if not key or (ignored and kind is FluxKustomization):
            continue
        word = "Kustomization" if kind is FluxKustomization else "HelmRelease"
        name, found = f"Flux {word} {key}", snapshot.get(kind, key, namespace)
        reverts = f"{name} reverts this when it next applies its source, unless that changes too."
        pause, resume = (
            f"flux --context {CONTEXT} -n {_word(namespace)} {verb} {word.lower()} {_word(key)}"
            for verb in ("suspend", "resume")
        )
        suspended = isinstance(found, FluxKustomization | HelmRelease) and found.spec.suspend
        yield Manager(name, reverts) if suspended else Manager(name, reverts, pause, resume)


def _fleet(item: Resource) -> Iterator[Manager]:
    """Fleet installs each bundle as a Helm release. Rancher's other controllers set the label without one."""
    if (release := item.metadata.annotations.helm_release) and "objectset.rio.cattle.io/hash" in item.labels:
        name = f"Rancher Fleet release {release}"
        when = "when its bundle is next deployed, or at once if correctDrift is on"
        yield Manager(name, f"{name} reverts this {when}, unless its source changes too.")


def _helm(item: Resource) -> Iterator[Manager]:
    notes = item.metadata.annotations
    if release := notes.helm_release:
        reverts = f"The next upgrade of Helm release {release} reverts this, unless its values change too."
        namespace = notes.helm_namespace or item.namespace
        yield Manager(f"Helm release {release}", reverts, helm_release=(namespace, release))


def _labelled(item: Resource) -> Iterator[Manager]:
    tool = item.labels.get(_MANAGED_BY, "")
    if item.labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        yield Manager("the add-on manager", "The cluster's add-on manager reverts this within minutes.")
    elif tool and not tool.startswith(("kubectl", "kustomize")):
        yield Manager(tool, f"{item.name} is labelled as managed by {tool}, which would revert this.")


def hpa_of(workload: ObjectRef, snapshot: Snapshot) -> HorizontalPodAutoscaler | None:
    """It manages the replica count. KEDA works through one too."""
    scalers = snapshot.within(HorizontalPodAutoscaler, workload.namespace)
    return next(
        (each for each in scalers if each.spec.scale_target_ref.ref(each.namespace) == workload), None
    )


def vpa_of(workload: ObjectRef, snapshot: Snapshot) -> VerticalPodAutoscaler | None:
    """One that sets its pods' requests, and does not merely recommend."""
    active = (
        each
        for each in snapshot.within(VerticalPodAutoscaler, workload.namespace)
        if each.spec.update_policy.update_mode != "Off"
    )
    return next((each for each in active if each.spec.target_ref.ref(each.namespace) == workload), None)


def helm(release: tuple[str, str], verb: str) -> str:
    namespace, name = release
    return f"helm --kube-context {CONTEXT} -n {_word(namespace)} {verb} {_word(name)}"


def _word(name: str) -> str:
    """Annotations hold any text, and no real name begins as an option does."""
    return shlex.quote(name.lstrip("-"))
