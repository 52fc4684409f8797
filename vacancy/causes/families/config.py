"""Placed pods that name a ConfigMap, Secret or key which does not exist, or that the kubelet will not run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.starting import StartFailure, StartingPod, gist
from vacancy.causes.state import ClusterState
from vacancy.causes.words import does_not
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

_KINDS = {
    "configmap": "ConfigMap",
    "config": "ConfigMap",
    "secret": "Secret",
    "secretproviderclass": "SecretProviderClass",
    "network-attachment-definition": "NetworkAttachmentDefinition",
}
_ABSENT = re.compile(r'\b(?P<kind>configmap|secret)s? "(?P<name>[\w.-]+)" not found')
_NO_VARIABLE = re.compile(
    r"ouldn't find key (?P<key>\S+) in (?P<kind>ConfigMap|Secret) [\w-]+/(?P<name>[\w.-]+)"
)
_NO_CLASS = re.compile(
    r"get (?P<kind>secretproviderclass) [\w-]+/(?P<name>[\w.-]+), error: \S+ \S+ not found"
)
_NO_NETWORK = re.compile(
    r"cannot find a (?P<kind>network-attachment-definition) \((?P<name>[\w.-]+)\) "
    r"in namespace \((?P<namespace>[\w-]+)\)"
)
_NO_FILE = re.compile(r"references non-existent (?P<kind>config|secret) key: (?P<key>\S+)")


@dataclass(frozen=True)
class ConfigMissing(StartFailure):
    """Its subject is the ConfigMap or Secret, or the workload where the kubelet names only the key."""

    kind: str
    key: str = ""

    code = "config-missing"
    advice = (
        Advice("ship-with {subject}", "Deploy {subject} before the workloads that name it", "pods-run"),
    )
    lesson = "Nothing checks that a pod's ConfigMaps and Secrets exist until a node tries to start it."

    @property
    def named(self) -> bool:
        return self.subject.kind == self.kind

    def clause(self, voice: Voice) -> str:
        what = f"{self.kind} {self.own(voice, self.subject.key)}" if self.named else f"a mounted {self.kind}"
        lacks = (
            f"{voice.have()} no key {self.own(voice, self.key)}" if self.key else f"{does_not(voice)} exist"
        )
        return f"the pods of {self.name(voice)} {voice.pick('need', 'needed')} {what}, which {lacks}"


@dataclass(frozen=True)
class ContainerRefused(StartFailure):
    container: str
    reason: str
    root: bool  # it must not run as root, and its image would or might

    code = "container-refused"
    advice = ()
    lesson = ""

    def clause(self, voice: Voice) -> str:
        container = self.container_of(voice, self.container)
        if self.root:
            return (
                f"{container} {voice.pick('sets', 'set')} runAsNonRoot, but no numeric user other than root"
            )
        return f"the kubelet {voice.pick('fails', 'failed')} to set up {container} ({self.reason})"


def absence(message: str, start: StartingPod) -> ConfigMissing | None:
    patterns = (_NO_VARIABLE, _NO_FILE, _ABSENT, _NO_CLASS, _NO_NETWORK)
    if not (found := next(filter(None, (each.search(message) for each in patterns)), None)):
        return None
    parts, kind = found.groupdict(), _KINDS[found["kind"].lower()]
    namespace = parts.get("namespace", start.pod.namespace)
    subject = ObjectRef.of(kind, parts["name"], namespace) if "name" in parts else start.workload
    return ConfigMissing(subject, kind, parts.get("key", ""), workload=start.workload)


@rules.not_starting
def _missing(pod: Pod, state: ClusterState) -> Iterator[Finding]:
    start = StartingPod.of(pod, state)
    for event in start.failures[:10]:
        if event.reason == "FailedMount" and (cause := absence(event.message, start)):
            yield Finding.of(cause, [observe(event, "message")])
    for wait in start.waits:
        if wait.reason in ("CreateContainerConfigError", "CreateContainerError"):
            # `kubectl describe` prints the reason alone, and the message only as an event.
            told = (each.message for each in start.events("Failed") if each.message.startswith("Error: "))
            message = wait.message or next((each for each in told if "Image" not in each[:20]), "")
            facts = (wait.container, wait.reason, bool(re.search("runAsNonRoot|non-root policy", message)))
            refused = ContainerRefused(start.workload, *facts, error=gist(message))
            yield Finding.of(absence(message, start) or refused, [wait.fact])
