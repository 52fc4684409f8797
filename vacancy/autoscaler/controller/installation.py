"""Finding an autoscaler's own Deployment and pods. Images get mirrored and names overridden."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from vacancy.autoscaler.controller.flags import Flags
from vacancy.cluster.container import Container
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.meta import Labels
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.workloads import Deployment


@dataclass(frozen=True)
class Signature:
    """The marks by which a product is recognised."""

    product: str
    name: str
    image: re.Pattern[str]
    app_name: re.Pattern[str]  # the value of its name label
    lease: str
    reporters: tuple[str, ...]  # as its events are signed
    own_reasons: tuple[str, ...] = ()  # of events that are its own, whoever signs them
    variable: str = ""  # one that only its container sets

    def named_in(self, labels: Labels) -> bool:
        keys = ("app.kubernetes.io/name", "app", "k8s-app")
        return any(self.app_name.fullmatch(labels.get(key, "")) for key in keys)

    def may_run_in(self, containers: Sequence[Container]) -> bool:
        for each in containers:
            if each.name == "controller" or self.product in f"{each.name} {each.image}":
                return True
        return False

    def container_in(self, spec: PodSpec, labels: Labels) -> Container | None:
        for container in spec.containers:
            if self.image.search(container.image) or (
                container.env and self.variable in container.environment
            ):
                return container
        named = (c for c in spec.containers if c.name == "controller" or c.name.endswith(self.product))
        return next(named, None) if self.named_in(labels) else None


def image_tag(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


@dataclass(frozen=True)
class Installation:
    signature: Signature
    ref: ObjectRef
    deployment: Deployment | None
    pods: tuple[Pod, ...]  # newest first
    declared: Container

    @property
    def name(self) -> str:
        return self.signature.name

    @property
    def product(self) -> str:
        return self.signature.product

    @property
    def namespace(self) -> str:
        return self.ref.namespace

    @property
    def running(self) -> bool:
        # The Deployment counts replicas that a list of Pending pods leaves out.
        ready = (pod.ready if pod.status.conditions else pod.status.phase == "Running" for pod in self.pods)
        return any(ready) or bool(self.deployment and self.deployment.ready)

    @cached_property
    def pod(self) -> Pod | None:
        """The one that does the work, or else the latest attempt."""
        return max(self.pods, key=lambda pod: pod.ready, default=None)

    @property
    def spec(self) -> PodSpec:
        if self.pod:
            return self.pod.spec
        return self.deployment.spec.template.spec if self.deployment else PodSpec()

    @property
    def container(self) -> Container:
        """As it runs: admission injects its cloud identity into the pod, not the template."""
        return next((c for c in self.spec.containers if c.name == self.declared.name), self.declared)

    @property
    def tag(self) -> str:
        return image_tag(self.container.image)

    @cached_property
    def flags(self) -> Flags:
        return Flags(self.container.flags)

    def signals(self, snapshot: Snapshot, *signs: str) -> list[LogSignal]:
        """Recognised lines of its log. A log that names no pod is taken to be its own."""
        own = {"", *(pod.key for pod in self.pods)}
        signals = (signal for signal in snapshot.all(LogSignal) if signal.sign in signs)
        return [signal for signal in signals if signal.pod in own or self.product in signal.pod]


def find_installation(snapshot: Snapshot, signature: Signature) -> Installation | None:
    """Of several, one that runs."""
    candidates = _deployed(snapshot, signature) or _undeployed(snapshot, signature)
    return max(candidates, key=lambda each: (each.running, bool(each.pods)), default=None)


def workloads_listed(snapshot: Snapshot) -> bool:
    """Whether a controller that is not in the snapshot is not in the cluster either."""
    if not (snapshot.knows(Pod) and snapshot.knows(Deployment)):
        return False
    vouched = all(snapshot.recorded.get(kind) == Coverage.COLLECTED for kind in ("Pod", "Deployment"))
    return vouched or any(pod.metadata.namespace == "kube-system" for pod in snapshot.all(Pod))


def _deployed(snapshot: Snapshot, signature: Signature) -> list[Installation]:
    found = []
    for deployment in snapshot.all(Deployment):
        template = deployment.spec.template
        likely = signature.may_run_in(template.spec.containers)
        if likely and (container := signature.container_in(template.spec, template.metadata.labels)):
            pods = _controller_pods(snapshot.within(Pod, deployment.namespace), signature)
            own = [pod for pod in pods if _could_own(deployment, workload_ref(pod, snapshot))]
            found.append(Installation(signature, deployment.ref, deployment, tuple(own), container))
    return found


def _could_own(deployment: Deployment, workload: ObjectRef) -> bool:
    return workload == deployment.ref or workload.kind != "Deployment"


def _undeployed(snapshot: Snapshot, signature: Signature) -> list[Installation]:
    pods = _controller_pods(snapshot.all(Pod), signature)
    container = signature.container_in(pods[0].spec, pods[0].labels) if pods else None
    if container is None:
        return []
    return [Installation(signature, workload_ref(pods[0], snapshot), None, tuple(pods), container)]


def _controller_pods(pods: Sequence[Pod], signature: Signature) -> list[Pod]:
    found, earlier, likely = {}, None, False
    for pod in pods:
        # A cheap first test, since this may run over every pod. Replicas share their containers.
        if (containers := pod.spec.containers) is not earlier:
            earlier, likely = containers, signature.may_run_in(containers)
        if likely and not pod.finished and signature.container_in(pod.spec, pod.labels):
            found[pod.key] = pod
    return sorted(found.values(), key=lambda pod: str(pod.metadata.creation_timestamp), reverse=True)
