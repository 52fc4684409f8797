"""The signs that one product runs in a cluster, even where its pods cannot be seen."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from vacancy.autoscaler.controller.causes import ControllerMissing
from vacancy.autoscaler.controller.health import add_faults
from vacancy.autoscaler.controller.identity import check_identity
from vacancy.autoscaler.controller.installation import Installation, Signature, find_installation
from vacancy.autoscaler.controller.repairs import repairs
from vacancy.autoscaler.events import AutoscalerEvents
from vacancy.autoscaler.results import Controller, State
from vacancy.cluster.autoscaling import Lease, ServiceAccount
from vacancy.cluster.durations import older
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Service
from vacancy.findings.finding import Finding

# A Lease is renewed every few seconds and a status every ten; the rest allows for a slow collection.
HEARTBEAT = timedelta(minutes=5)
LIST_WORKLOADS = (
    kubectl("get", "deployments,pods,leases", "--all-namespaces", "-o", "json") + " > workloads.json"
)
_HOSTS = {
    "cloud.google.com/gke-nodepool": "GKE",
    "kubernetes.azure.com/cluster": "AKS",
    "kubernetes.azure.com/agentpool": "AKS",
    "doks.digitalocean.com/node-pool": "DigitalOcean",
}


class Presence:
    def __init__(self, snapshot: Snapshot, signature: Signature) -> None:
        self.snapshot, self.signature = snapshot, signature
        self.installation = find_installation(snapshot, signature)
        reporters, reasons = signature.reporters, signature.own_reasons
        own = (each for each in snapshot.all(Event) if each.reporter in reporters or each.reason in reasons)
        self.events = AutoscalerEvents(own, snapshot)
        self.gaps: list[Gap] = []

    @cached_property
    def host(self) -> str:
        """The provider, if it is one that runs an autoscaler out of sight."""
        nodes = self.snapshot.all(Node)
        return next((name for key, name in _HOSTS.items() if any(key in n.labels for n in nodes)), "")

    def diagnose(self, controller: Controller, installation: Installation, faults: Sequence[Finding]) -> None:
        """Give an installed controller its product's faults, those that any can have, and their repairs."""
        denied, gaps = check_identity(installation, self.snapshot)
        add_faults(controller, [*faults, *filter(None, [denied])])
        controller.repairs = [*controller.repairs, *repairs(controller, installation, self.snapshot)]
        self.gaps += gaps
        if controller.state == "crashing" and not controller.findings[0].deeper and (pod := installation.pod):
            words = ("logs", f"pod/{pod.name}", "-c", installation.declared.name, "--previous")
            command = f"{kubectl(*words, namespace=pod.namespace)} > {installation.product}.log"
            summary = f"Nothing in the snapshot says why {installation.name} is not running. Its log may."
            self.gaps.append(Gap("autoscaler-log-unseen", summary, command))

    def fresh_lease(self) -> Evidence | None:
        for lease in self.snapshot.all(Lease):
            renewed = lease.spec.renew_time
            held = lease.name == self.signature.lease and lease.spec.holder_identity
            if held and renewed and not older(renewed, HEARTBEAT, self.snapshot):
                return observe(lease, "spec.holderIdentity")
        return None

    def fresh_event(self) -> Evidence | None:
        fresh = (each for each in self.events.all[:1] if not older(each.last_seen, HEARTBEAT, self.snapshot))
        return next((observe(event, "reason") for event in fresh), None)

    def beating(self, sign: Evidence) -> Controller:
        name = self.signature.name
        if self.host:
            return self._controller("managed", f"{self.host} runs {name} outside the cluster.", [sign])
        return self._controller("running", f"{name} is active; its pod is not in view.", [sign])

    def invisible(self) -> Controller:
        summary = (
            f"{self.signature.name} has left traces, but the snapshot does not show whether it still runs."
        )
        self.gaps.append(Gap("autoscaler-unseen", summary, LIST_WORKLOADS))
        return self._controller("unknown", summary, [])

    def missing(self, configured: Sequence[Resource], *, certain: bool) -> Controller:
        name, refs = self.signature.name, tuple(item.ref for item in configured)
        absent = (f"{name}'s controller", "none in any namespace")
        evidence = [
            *(observe(item, "metadata.name") for item in configured[:3]),
            derived(ObjectRef("Deployment"), *absent, "inferred", verb="get"),
        ]
        finding = Finding.of(ControllerMissing(refs[0], name, refs), evidence)
        controller = self._controller("missing", finding.summary, evidence)
        controller.findings = [
            finding if certain else finding.assuming(f"{name} does not run outside the cluster.")
        ]
        # Helm refuses to install over an object that no release owns.
        controller.leftovers = [
            item.ref for item in self.remains() if not item.metadata.annotations.helm_release
        ]
        return controller

    def remains(self) -> list[Resource]:
        """What its chart installs beside the Deployment."""
        snapshot, signature = self.snapshot, self.signature
        items = (*snapshot.all(ServiceAccount), *snapshot.all(Service), *snapshot.all(PodDisruptionBudget))
        return [item for item in items if item.name == signature.product or signature.named_in(item.labels)]

    def _controller(self, state: State, summary: str, evidence: list[Evidence]) -> Controller:
        name, product = self.signature.name, self.signature.product
        return Controller(name=name, product=product, state=state, summary=summary, evidence=evidence)
