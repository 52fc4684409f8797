"""Faults in an autoscaler's own controller."""

import json
from dataclasses import dataclass
from typing import ClassVar

from vacancy.autoscaler.causes import ScalingCause, sentence
from vacancy.autoscaler.controller.trust import TrustRefusal
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import LATER, Advice, Material, Setting, alert
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding

LOGGED_REFUSALS = {
    "identity-denied": "AWS refused to let it assume its role",
    "identity-token": "AWS rejected its token, which points to the OIDC provider or the token's audience",
    "identity-absent": "its pod was given no credentials",
    "pod-identity-denied": "EKS Pod Identity was not allowed to assume its role",
}
LOGGED_HINTS = {
    "cloud-unreachable": "a timeout on the way to AWS, which points to DNS or the network, not IAM",
    "region-unknown": "that it could not tell its region, which AWS_REGION would give it",
}
KEEP_PARTS_TOGETHER = Advice(
    "own-parts {autoscaler}",
    "Keep the CRDs and cloud role of {autoscaler} in the same code as its controller",
    days=LATER,
)


def _repair_script(setting: Setting) -> Material | None:
    return Material("sh", setting.repairs) if setting.repairs else None


def _down_alert(setting: Setting) -> Material:
    name = json.dumps(setting.deployment or setting.product)
    expression = f"absent(kube_deployment_status_replicas_available{{deployment={name}}} > 0)"
    return alert("AutoscalerDown", expression, "10m", "The autoscaler is missing or has no ready pod.")


@dataclass(frozen=True)
class ControllerFault(ScalingCause):
    controller: str  # its name

    role = Role.CONTROLLER
    stops: ClassVar[bool] = True  # it is enough to keep the controller from working


def stops_controller(finding: Finding) -> bool:
    return isinstance(finding.cause, ControllerFault) and finding.cause.stops


@dataclass(frozen=True)
class ControllerOutage(ControllerFault):
    advice = (
        Advice("revive {autoscaler}", "Get {autoscaler} running", "autoscaler-runs", material=_repair_script),
        Advice(
            "alert-down {autoscaler}",
            "Alert when {autoscaler} is missing or down",
            material=_down_alert,
            why="The rule also fires when the Deployment does not exist at all.",
        ),
    )
    lesson = (
        "A broken autoscaler is silent until the moment it is needed. Its health has to be watched "
        "directly, not inferred from pods that happen to fit."
    )


@dataclass(frozen=True)
class ControllerMissing(ControllerOutage):
    configuration: tuple[ObjectRef, ...]

    code = "autoscaler-controller-missing"
    rank = 5
    question = "When and why was the controller removed, or was it never installed?"

    def clause(self, voice: Voice) -> str:
        return f"{self.controller}'s controller {voice.be()} not installed"

    def summary(self, voice: Voice) -> str:
        names = listed((f"{ref.kind} {ref.key}" for ref in self.configuration), 3)
        return f"{self.clause(voice)}, though its configuration {voice.pick('remains', 'remained')}: {names}."


@dataclass(frozen=True)
class ControllerDown(ControllerOutage):
    state: str  # "scaled-to-zero", "pending" or "crashing"
    waiting: str = ""  # its container's reason
    restarts: int = 0
    out_of_memory: bool = False
    hint: str = ""  # a key of LOGGED_HINTS

    code = "autoscaler-crashing"
    rank = 6
    question = "Since when had the controller been down, and what changed then?"

    def clause(self, voice: Voice) -> str:
        states = {"scaled-to-zero": "scaled to zero", "pending": "itself Pending"}
        return f"{self.controller} {voice.be()} {states.get(self.state, 'not running')}"

    def summary(self, voice: Voice) -> str:
        details = (
            self.waiting,
            count(self.restarts, "restart") if self.restarts else "",
            "last killed for lack of memory" if self.out_of_memory else "",
        )
        words = ": ".join(filter(None, (self.clause(voice), ", ".join(filter(None, details)))))
        hint = f" Its log {voice.pick('shows', 'showed')} {LOGGED_HINTS[self.hint]}." if self.hint else ""
        return sentence(words) + hint


@dataclass(frozen=True)
class RoleDenied(ControllerFault):
    code = "autoscaler-identity-denied"
    rank = 8
    advice = (KEEP_PARTS_TOGETHER,)
    lesson = (
        "A cloud role is tied to a namespace and a service account, and breaks silently when either moves."
    )

    def clause(self, voice: Voice) -> str:
        return f"{self.controller} {voice.pick('cannot', 'could not')} assume its IAM role"


@dataclass(frozen=True)
class TrustPolicyRefuses(RoleDenied):
    refusal: TrustRefusal

    def brief(self, voice: Voice) -> str:
        return f"{self.controller}'s IAM role {voice.pick('does', 'did')} not trust it."

    def summary(self, voice: Voice) -> str:
        words = f"{self.controller} {voice.pick('cannot', 'could not')} assume role {self.subject.name}"
        words += f": its trust policy {self.refusal.words(voice)}."
        if namespaces := self.refusal.namespaces:
            wrong = "" if voice.is_shared else f": {' instead of '.join(namespaces)}"
            words += f" The policy {voice.pick('names', 'named')} the wrong namespace{wrong}."
        return words


@dataclass(frozen=True)
class RoleRefusalLogged(RoleDenied):
    sign: str  # a key of LOGGED_REFUSALS
    withheld_role: str = ""  # one that its service account names and its pod was not given

    def summary(self, voice: Voice) -> str:
        words = f"{self.controller}'s log {voice.pick('shows', 'showed')} that {LOGGED_REFUSALS[self.sign]}."
        if self.withheld_role:
            words += f" Its pod was not given role {self.withheld_role}, named by its service account."
        return words
