"""Which autoscalers a cluster has, including those whose pods cannot be seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from vacancy.autoscaler.clock import ago, older
from vacancy.autoscaler.definitions import missing_definitions
from vacancy.autoscaler.health import health
from vacancy.autoscaler.installation import NAMES, Installation, installations, named_for, workloads_listed
from vacancy.autoscaler.records import AUTO_MODE_REPORTER, CURRENT, Records
from vacancy.autoscaler.repairs import repairs
from vacancy.autoscaler.results import Controller, Finding, Product, State
from vacancy.autoscaler.status import Status, statuses
from vacancy.cluster.autoscaling import ConfigMap, Lease, ServiceAccount
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.karpenter import NODEPOOL, EC2NodeClass, NodeClaim, NodeClass, NodePool
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.cluster.workloads import Service

AUTO_MODE, AZURE = "EKS Auto Mode", "AKS node auto-provisioning"
# A Lease is renewed every few seconds and the status every ten; the rest allows for a slow collection.
HEARTBEAT = timedelta(minutes=5)

_LEASES: dict[Product, str] = {
    "cluster-autoscaler": "cluster-autoscaler",
    "karpenter": "karpenter-leader-election",
}
_HOSTS = {
    "cloud.google.com/gke-nodepool": "GKE",
    "kubernetes.azure.com/cluster": "AKS",
    "kubernetes.azure.com/agentpool": "AKS",
    "doks.digitalocean.com/node-pool": "DigitalOcean",
}
_LIST_WORKLOADS = (
    kubectl("get", "deployments,pods,leases", "--all-namespaces", "-o", "json") + " > workloads.json"
)


@dataclass
class Presence:
    snapshot: Snapshot
    records: Records
    installed: dict[Product, Installation]
    statuses: list[Status]
    controllers: dict[str, Controller] = field(default_factory=dict)
    retired: list[Controller] = field(default_factory=list)
    unlisted: set[str] = field(default_factory=set)  # controllers that may have groups beyond those known
    gaps: list[Gap] = field(default_factory=list)

    @property
    def host(self) -> str:
        """The provider, if it is one that runs Cluster Autoscaler out of sight."""
        nodes = self.snapshot.all(Node)
        return next((name for key, name in _HOSTS.items() if any(key in n.labels for n in nodes)), "")

    def controller_of(self, pool: NodePool) -> str:
        reference = pool.spec.template.spec.node_class_ref
        if (reference.group or reference.api_version).startswith("eks.amazonaws.com"):
            return AUTO_MODE
        hosted = reference.kind == "AKSNodeClass" and "karpenter" not in self.installed
        return AZURE if hosted else NAMES["karpenter"]


def survey(snapshot: Snapshot) -> Presence:
    presence = Presence(snapshot, Records(snapshot), installations(snapshot), statuses(snapshot))
    for installation in presence.installed.values():
        presence.controllers[installation.name], gaps = health(installation, snapshot)
        presence.gaps += gaps
    for controller in (*_managed(presence), _unseen_karpenter(presence), _unseen_autoscaler(presence)):
        if controller:
            presence.controllers[controller.name] = controller
    _retire(presence)
    for controller in presence.controllers.values():
        controller.repairs = repairs(controller, presence.installed.get(controller.product), snapshot)
    return presence


def _retire(presence: Presence) -> None:
    """A move from one autoscaler to another ends with the old one switched off, which is no fault."""
    controllers = list(presence.controllers.values())
    pooled = {presence.controller_of(pool) for pool in presence.snapshot.all(NodePool)}
    successors = [each for each in controllers if each.name in pooled or not each.down]
    for old in controllers:
        switched_off = old.state in ("scaled-to-zero", "missing") and old.name not in pooled
        if switched_off and successors:
            old.summary += f" {successors[0].name} appears to have replaced it."
            old.findings = []
            presence.retired.append(presence.controllers.pop(old.name))


def absence(presence: Presence) -> Finding | None:
    """The claim that there is no autoscaler, where the input supports it; otherwise a gap."""
    snapshot = presence.snapshot
    if not workloads_listed(snapshot):
        summary = "Without every namespace's Deployments and pods, an autoscaler could go unnoticed."
        presence.gaps.append(Gap("autoscaler-unseen", summary, _LIST_WORKLOADS))
        return None
    if presence.host and not snapshot.knows(ConfigMap, "kube-system"):
        presence.gaps.append(
            status_gap(f"{presence.host} hides its autoscaler's pod; only its status shows it.")
        )
        return None
    return Finding(
        "autoscaler-none",
        "No autoscaler was detected, so no node will come unless someone adds it.",
        (derived("Deployment", "Cluster Autoscaler or Karpenter", "none found", "inferred", verb="get"),),
        "inferred",
        assumption="No autoscaler runs outside the cluster without leaving a status or events in it.",
        brief="No autoscaler was detected.",
    )


def status_gap(summary: str, namespace: str = "kube-system", name: str = "cluster-autoscaler-status") -> Gap:
    command = kubectl("get", "configmap", name, "-o", "json", namespace=namespace)
    return Gap("autoscaler-status-unseen", summary, f"{command} > autoscaler-status.json")


def _managed(presence: Presence) -> Iterator[Controller]:
    snapshot = presence.snapshot
    signs = {
        presence.controller_of(pool): observe(pool, "spec.template.spec.nodeClassRef.kind")
        for pool in snapshot.all(NodePool)
    }
    if sign := next(_auto_mode_signs(presence), None):
        signs.setdefault(AUTO_MODE, sign)
    for name in (AUTO_MODE, AZURE):
        if name in signs:
            summary = f"{name} runs Karpenter outside the cluster, so it has no pod here."
            yield Controller(
                name=name, product="karpenter", state="managed", summary=summary, evidence=[signs[name]]
            )


def _auto_mode_signs(presence: Presence) -> Iterator[Evidence]:
    label = "eks.amazonaws.com/compute-type"
    for node in presence.snapshot.all(Node):
        if node.labels.get(label) == "auto":
            yield observe(node, "metadata.labels", label)
    yield from (observe(item, "metadata.name") for item in presence.snapshot.all(NodeClass))
    events = presence.records.events
    yield from (observe(event, "reason") for event in events if event.reporter == AUTO_MODE_REPORTER)


def _unseen_karpenter(presence: Presence) -> Controller | None:
    if "karpenter" in presence.installed:
        return None
    snapshot = presence.snapshot
    pools = [pool for pool in snapshot.all(NodePool) if presence.controller_of(pool) == NAMES["karpenter"]]
    hosted = len(pools) < len(snapshot.all(NodePool)) or any(_auto_mode_signs(presence))
    own = [
        p for p in pools if p.spec.template.spec.node_class_ref.kind in ("EC2NodeClass", "AWSNodeTemplate")
    ]
    configured: list[Resource] = [*own, *(() if hosted else snapshot.all(EC2NodeClass))]
    # A provider's own Karpenter signs its events with the same name.
    if (pools or not hosted) and (beat := _heartbeat(presence, "karpenter", events=not hosted)):
        return _beating(presence, "karpenter", beat)
    if configured and workloads_listed(snapshot):
        return _missing(presence, "karpenter", configured)
    launched = snapshot.all(NodeClaim) or any(map(_launched, snapshot.all(Node)))
    traces = not hosted and (launched or presence.records.by("karpenter"))
    return _invisible(presence, "karpenter") if pools or configured or traces else None


def _launched(node: Node) -> bool:
    return NODEPOOL in node.labels or "karpenter.sh/provisioner-name" in node.labels


def _unseen_autoscaler(presence: Presence) -> Controller | None:
    product: Product = "cluster-autoscaler"
    own = presence.controllers.get(NAMES[product])
    # One that is scaled to zero may have been replaced by the provider's.
    if own and not (own.state == "scaled-to-zero" and presence.host):
        return None
    if beat := _heartbeat(presence, product):
        return _beating(presence, product, beat)
    if own or not (presence.statuses or presence.records.by(product)):
        return None
    # One that runs outside the cluster may only be slow, or its status collected earlier than the rest.
    silent = presence.statuses and all(older(s.time, CURRENT, presence.snapshot) for s in presence.statuses)
    if silent and workloads_listed(presence.snapshot) and _self_hosted(presence):
        return _missing(presence, product, [status.source for status in presence.statuses])
    return _invisible(presence, product)


def _self_hosted(presence: Presence) -> bool:
    nodes = presence.snapshot.all(Node)
    machines = (
        node.metadata.annotations.machine or node.metadata.annotations.openshift_machine for node in nodes
    )
    return bool(nodes) and not presence.host and not any(machines)


def _heartbeat(presence: Presence, product: Product, *, events: bool = True) -> Evidence | None:
    snapshot = presence.snapshot
    for lease in snapshot.all(Lease):
        renewed = lease.spec.renew_time
        held = lease.name == _LEASES[product] and lease.spec.holder_identity
        if held and renewed and not older(renewed, HEARTBEAT, snapshot):
            return observe(lease, "spec.holderIdentity")
    for status in presence.statuses if product == "cluster-autoscaler" else ():
        if not older(status.time, HEARTBEAT, snapshot):
            return derived(status.source.ref, "status written", ago(status.time, snapshot), "inferred")
    for event in presence.records.by(product)[:1] if events else ():
        if not older(event.last_seen, HEARTBEAT, snapshot):
            return observe(event, "reason")
    return None


def _beating(presence: Presence, product: Product, beat: Evidence) -> Controller:
    name, host = NAMES[product], presence.host
    state: State = "managed" if host else "running"
    summary = (
        f"{host} runs {name} outside the cluster." if host else f"{name} is active; its pod is not in view."
    )
    return Controller(name=name, product=product, state=state, summary=summary, evidence=[beat])


def _invisible(presence: Presence, product: Product) -> Controller:
    summary = f"{NAMES[product]} has left traces, but the snapshot does not show whether it still runs."
    presence.gaps.append(Gap("autoscaler-unseen", summary, _LIST_WORKLOADS))
    return Controller(name=NAMES[product], product=product, state="unknown", summary=summary)


def _missing(presence: Presence, product: Product, configured: Sequence[Resource]) -> Controller:
    name, snapshot = NAMES[product], presence.snapshot
    names = listed((item.ref.replace("/", " ", 1) for item in configured), 3)
    summary = f"{name}'s controller is not installed, though its configuration remains: {names}."
    evidence = [
        *(observe(item, "metadata.name") for item in configured[:3]),
        derived("Deployment", f"{name}'s controller", "none in any namespace", "inferred", verb="get"),
    ]
    certain = product == "karpenter" and snapshot.knows(Lease)
    missing = Finding(
        "autoscaler-controller-missing",
        summary,
        tuple(evidence),
        "observed" if certain else "inferred",
        subject=configured[0].ref,
        assumption="" if certain else f"{name} does not run outside the cluster.",
        brief=f"{name}'s controller is not installed.",
    )
    unserved = missing_definitions(snapshot, None) if product == "karpenter" else None
    return Controller(
        name=name,
        product=product,
        state="missing",
        summary=summary,
        evidence=evidence,
        findings=[missing, *filter(None, [unserved])],
        leftovers=_leftovers(snapshot, product),
    )


def _leftovers(snapshot: Snapshot, product: Product) -> list[str]:
    """Helm refuses to install over an object that no release owns."""
    items = (*snapshot.all(ServiceAccount), *snapshot.all(Service), *snapshot.all(PodDisruptionBudget))
    own = (item for item in items if item.name == product or named_for(product, item.labels))
    return [item.ref for item in own if not item.metadata.annotations.helm_release]
