"""Placed pods whose image cannot be pulled."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.families.drift import outdated_image
from vacancy.causes.families.sandbox import RuntimeFailing
from vacancy.causes.starting import StartFailure, StartingPod, Wait, gist, kind_of
from vacancy.causes.state import ClusterState
from vacancy.causes.words import cannot, does_not, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

PullFault = Literal[
    "invalid", "never", "disk", "rate-limit", "platform", "certificate", "unreachable", "private", "denied",
    "throttled", "absent", "other",
]  # fmt: skip
_BY_REASON: dict[str, PullFault] = {
    "InvalidImageName": "invalid",
    "ErrImageNeverPull": "never",
    "RegistryUnavailable": "unreachable",
    "ErrImagePull": "other",
    "ImagePullBackOff": "other",
    "ImageInspectError": "other",
    "SignatureValidationFailed": "other",
}
_FAULTS: dict[PullFault, str] = {
    "disk": "no space left on device",
    "rate-limit": "toomanyrequests|Too Many Requests|pull rate limit",
    "throttled": "pull QPS exceeded",
    "platform": "no match for platform|no matching manifest for"
    "|no image found in (?:manifest list|image index)",
    "certificate": "x509: |HTTP response to HTTPS client",
    "unreachable": r"dial tcp|no such host|i/o timeout|handshake timeout|Client\.Timeout|connection reset"
    "|50[234] (?:Bad|Service|Gateway)",
    # Registries hide whether a private repository exists.
    "private": "repository does not exist or may require|requested access to the resource is denied",
    "denied": "unauthorized|403 Forbidden|no basic auth credentials|authentication required|denied: "
    "|failed to authorize",
    "absent": "not found|manifest unknown|name unknown",
}
_OF_THE_REGISTRY = ("rate-limit", "certificate", "unreachable", "denied")
# The kubelet lists an error for each credential that it tried, and a later one hides the first one's fault.
_RETRIED = re.compile(r", (?:rpc error: |failed to pull and unpack)")
_IMAGE = re.compile(r'image (?:tag )?"([^"]+)"')
_PULL_SECRETS = re.compile(r"image pull secrets \(([\w.-]+)")


@dataclass(frozen=True)
class ImagePullFailing(StartFailure):
    """Its subject is `Registry/HOST` where any image there would fail, and else the workload."""

    container: str
    image: str
    fault: PullFault
    reason: str
    secret: str = ""  # a pull secret that the pod names and the kubelet cannot get

    code = "image-pull"
    advice = (
        Advice(
            "check-images {workload}",
            "Check that the images of {workload} pull before each release",
            "pods-run",
        ),
    )
    lesson = "Nodes cache images, so a pull that no longer works shows only when a pod lands on a new node."

    @property
    def registry(self) -> ObjectRef:
        return registry_of(self.image)

    def common_to(self, node: str) -> str:
        return self.image

    def clause(self, voice: Voice) -> str:
        host = self.registry.name if voice.shows(self.registry) else "its registry"
        image = self.image if voice.shows(self.registry) else self.image.rpartition("/")[2]
        why = {
            "invalid": f"its name {voice.be()} not valid",
            "never": f"it {voice.be()} not on the node, and imagePullPolicy {voice.be()} Never",
            "rate-limit": f"{host} {voice.pick('limits', 'limited')} the rate of pulls",
            "throttled": f"the kubelet {voice.pick('limits', 'limited')} its own rate of pulls",
            "platform": f"it {voice.have()} no build for the node's architecture or system",
            "certificate": f"the node {does_not(voice)} accept the TLS of {host}",
            "unreachable": f"the node {cannot(voice)} reach {host}",
            "private": f"the repository {does_not(voice)} exist, or {need(voice)} credentials",
            "denied": f"{host} {voice.pick('denies', 'denied')} access without valid credentials",
            "absent": f"that tag or repository {does_not(voice)} exist",
        }.get(self.fault, f"its container {voice.be()} in {self.reason}")
        secret = (
            f", and pull secret {self.own(voice, self.secret)} {voice.be()} missing" if self.secret else ""
        )
        return f"image {self.own(voice, image)} {cannot(voice)} be pulled: {why}{secret}"


def registry_of(image: str) -> ObjectRef:
    first, slash, _ = image.partition("/")
    is_host = slash and (first == "localhost" or "." in first or ":" in first)
    return ObjectRef.of("Registry", first if is_host else "docker.io")


@rules.not_starting
def _unpulled(pod: Pod, state: ClusterState) -> Iterator[Finding]:
    start, images = StartingPod.of(pod, state), {c.name: c.image for c in pod.spec.all_containers}
    waits = {
        images.get(w.container) or _told_image(start): w
        for w in reversed(start.waits)
        if w.reason in _BY_REASON
    }
    for image, wait in waits.items():
        fault, error, evidence = _fault(image, wait, start)
        if fault == "disk":
            node = ObjectRef.of("Node", start.node)
            yield Finding.of(RuntimeFailing(node, (start.node,), disk_full=True, error=error), evidence)
            continue
        subject = registry_of(image) if fault in _OF_THE_REGISTRY else start.workload
        secret = _lacking_secret(start) if fault in ("denied", "private", "rate-limit", "other") else ""
        facts = (wait.container, image, fault, wait.reason, secret)
        cause = ImagePullFailing(subject, *facts, workload=start.workload, error=error)
        yield Finding.of(cause, evidence, because=outdated_image(pod, wait.container, state))


def _told_image(start: StartingPod) -> str:
    found = (_IMAGE.search(each.message) for each in start.events("Failed", "BackOff", *_BY_REASON))
    return next((each[1] for each in found if each), "")


def _fault(image: str, wait: Wait, start: StartingPod) -> tuple[PullFault, str, list[Evidence]]:
    """While it backs off, older kubelets keep the error only in an event."""
    lead = f'Failed to pull image "{image}": '
    events = [each for each in start.events("Failed") if each.message.startswith(lead)]
    own = re.sub(r'^Back-off pulling image "[^"]*"(?:: )?', "", wait.message)
    messages = list(filter(None, (own, *(each.message.removeprefix(lead) for each in events[:5]))))
    # An image's name can hold any of the words that are looked for.
    faults = (kind_of(_RETRIED.split(each)[0].replace(image, ""), _FAULTS, "other") for each in messages)
    known = ((fault, each) for fault, each in zip(faults, messages, strict=True) if fault != "other")
    unknown: tuple[PullFault, str] = ("other", messages[0] if messages else "")
    fault, message = next(known, unknown)
    stated = _BY_REASON[wait.reason]
    evidence = [wait.fact, *(observe(each, "message") for each in events[:1])]
    return fault if stated == "other" else stated, gist(message), evidence


def _lacking_secret(start: StartingPod) -> str:
    found = (_PULL_SECRETS.search(each.message) for each in start.events("FailedToRetrieveImagePullSecret"))
    return next((each[1] for each in found if each), "")
