"""Finding an autoscaler's own Deployment and pods. Images get mirrored and names overridden."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from vacancy.autoscaler.flags import Flags
from vacancy.autoscaler.results import Product
from vacancy.cluster.container import Container
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.meta import Labels
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.workloads import Deployment

NAMES: dict[Product, str] = {"cluster-autoscaler": "Cluster Autoscaler", "karpenter": "Karpenter"}
Version = tuple[int, ...]

_IMAGES: dict[Product, re.Pattern[str]] = {
    "cluster-autoscaler": re.compile(r"cluster-autoscaler(?:-(?:amd64|arm64|fips))?(?:[:@]|$)"),
    "karpenter": re.compile(r"karpenter(?:[\w-]*/controller|-controller|-provider-\w+|-fips)?(?:[:@]|$)"),
}
_VERSION = re.compile(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?:[-+_].*)?")


def version(text: str) -> Version | None:
    found = _VERSION.fullmatch(text)
    return tuple(map(int, found.groups())) if found else None


def image_tag(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def named_for(product: Product, labels: Labels) -> bool:
    names = (labels.get(key, "") for key in ("app.kubernetes.io/name", "app", "k8s-app"))
    # Cluster Autoscaler's chart puts the provider first.
    return any(name == product or (product != "karpenter" and name.endswith(f"-{product}")) for name in names)


def controller_in(spec: PodSpec, labels: Labels, product: Product) -> Container | None:
    for container in spec.containers:
        if _IMAGES[product].search(container.image):
            return container
        if product == "karpenter" and container.env and "KARPENTER_SERVICE" in container.environment:
            return container
    if not named_for(product, labels):
        return None
    named = (c for c in spec.containers if c.name == "controller" or c.name.endswith(product))
    return next(named, None)


@dataclass(frozen=True)
class Installation:
    product: Product
    ref: str
    deployment: Deployment | None
    pods: tuple[Pod, ...]  # newest first
    declared: Container

    @property
    def name(self) -> str:
        return NAMES[self.product]

    @property
    def namespace(self) -> str:
        return self.ref.split("/")[1]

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


def installations(snapshot: Snapshot) -> dict[Product, Installation]:
    """Each product's installation; of several, one that runs."""
    found: dict[Product, Installation] = {}
    for product in NAMES:
        if candidates := _deployed(snapshot, product) or _undeployed(snapshot, product):
            found[product] = max(candidates, key=lambda each: (each.running, bool(each.pods)))
    return found


def workloads_listed(snapshot: Snapshot) -> bool:
    """Whether a controller that is not in the snapshot is not in the cluster either."""
    if not (snapshot.knows(Pod) and snapshot.knows(Deployment)):
        return False
    vouched = all(snapshot.recorded.get(kind) == Coverage.COLLECTED for kind in ("Pod", "Deployment"))
    return vouched or any(pod.metadata.namespace == "kube-system" for pod in snapshot.all(Pod))


def _deployed(snapshot: Snapshot, product: Product) -> list[Installation]:
    found = []
    for deployment in snapshot.all(Deployment):
        template = deployment.spec.template
        if container := controller_in(template.spec, template.metadata.labels, product):
            pods = _controller_pods(snapshot.within(Pod, deployment.namespace), product)
            own = [pod for pod in pods if _could_own(deployment, workload_ref(pod, snapshot))]
            found.append(Installation(product, deployment.ref, deployment, tuple(own), container))
    return found


def _could_own(deployment: Deployment, workload: str) -> bool:
    return workload == deployment.ref or not workload.startswith("Deployment/")


def _undeployed(snapshot: Snapshot, product: Product) -> list[Installation]:
    pods = _controller_pods(snapshot.all(Pod), product)
    container = controller_in(pods[0].spec, pods[0].labels, product) if pods else None
    if container is None:
        return []
    return [Installation(product, workload_ref(pods[0], snapshot), None, tuple(pods), container)]


def _controller_pods(pods: Sequence[Pod], product: Product) -> list[Pod]:
    # A cheap first test, since this may run over every pod in the cluster.
    likely = (
        pod
        for pod in pods
        for container in pod.spec.containers
        if product in container.image or product in container.name or container.name == "controller"
    )
    found = {p.key: p for p in likely if not p.finished and controller_in(p.spec, p.labels, product)}
    return sorted(found.values(), key=lambda pod: str(pod.metadata.creation_timestamp), reverse=True)
