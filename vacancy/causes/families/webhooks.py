"""Pods that are never created, because the API server cannot call an admission webhook that fails closed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.missing import MissingPods
from vacancy.causes.words import WorkloadCause, cannot, capital, does_not, excerpt
from vacancy.cluster.admission import (
    MutatingWebhookConfiguration,
    ValidatingWebhookConfiguration,
    WebhookConfiguration,
)
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.advice import LATER, Advice, Material, Setting, alert
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding

_KINDS = (MutatingWebhookConfiguration, ValidatingWebhookConfiguration)
_CALL_FAILED = re.compile(r'failed calling webhook "([^"]+)"[:;] (.*)')
Failure = Literal["no-service", "no-endpoints", "certificate", "timeout", "other"]
_FAILURES: dict[Failure, str] = {
    "no-service": r'service "[^"]+" not found',
    "no-endpoints": "no endpoints available for service",
    "certificate": "x509: ",
    "timeout": "deadline exceeded|i/o timeout",
}


def _webhook_alert(_: Setting) -> Material:
    rejections = 'apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error"}'
    summary = "The API server cannot call webhook {{ $labels.name }}, and refuses requests."
    return alert("WebhookFailing", f"sum by (name) (rate({rejections}[5m])) > 0", "5m", summary)


@dataclass(frozen=True)
class WebhookFailing(WorkloadCause):
    """Its subject is the webhook's configuration, or `Webhook/NAME` if the snapshot has none."""

    webhook: str
    service: ObjectRef | None
    failure: Failure
    error: str
    pods: int
    lifted: bool  # it has since been removed or set to fail open, and the controller has yet to retry

    code = "webhook-failing"
    role = Role.BLOCKER
    nodes_help = False
    rank = 16
    shared = True
    advice = (
        Advice("alert-webhooks", "Alert when the API server cannot call a webhook", material=_webhook_alert),
        Advice(
            "harden-webhook {subject}",
            "Run webhook {subject} with spare replicas, or let it fail open",
            "no-relapse",
            LATER,
            why="Exempt its own namespace too, or it can keep its own pods from being replaced.",
        ),
    )
    lesson = (
        "A webhook that fails closed is a dependency of every pod that it covers. Its outage shows only "
        "when a pod has to be created, and nothing is Pending."
    )

    def summary(self, voice: Voice) -> str:
        pods = count(self.pods, "pod") if self.pods else "Pods"
        refused = f"{pods} of {self.name(voice)} {cannot(voice)} be created."
        if self.lifted:
            return f"{self.brief(voice)} The controller {voice.have()} not retried yet."
        return f"{refused} {self.brief(voice)}{voice.quote(self.error, ' The error: ')}"

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        webhook = f"admission webhook {self.webhook}"
        if self.lifted:
            since = f"{voice.have()} since been removed or set to fail open"
            return f"{webhook} refused pods of {self.name(voice)}, and {since}"
        return f"the API server {cannot(voice)} call {webhook}{self._reason(voice)}"

    def _reason(self, voice: Voice) -> str:
        named = f" {self.service.key}" if self.service and voice.shows(self.service) else ""
        return {
            "no-service": f", whose Service{named} {does_not(voice)} exist",
            "no-endpoints": f", whose Service{named} {voice.have()} no ready endpoint",
            "certificate": f", whose certificate it {does_not(voice)} accept",
            "timeout": f", which {does_not(voice)} answer in time",
            "other": "",
        }[self.failure]


@rules.never_created
def _failing(missing: MissingPods) -> Iterator[Finding]:
    refusal, snapshot = missing.refusal, missing.snapshot
    # An event outlasts the failure, while a ReplicaFailure condition does not.
    trying = missing.is_creating or missing.controller.status.holds("ReplicaFailure") or not missing.number
    if not (refusal and trying and (found := _CALL_FAILED.search(refusal.message.value))):
        return
    name, error = found.groups()
    failure: Failure = next(
        (kind for kind, pattern in _FAILURES.items() if re.search(pattern, error)), "other"
    )
    subject, service, evidence = ObjectRef.of("Webhook", name), None, [refusal.message]
    lifted = all(map(snapshot.knows, _KINDS))
    if configured := _configuration(name, snapshot):
        configuration, index = configured
        webhook, subject = configuration.webhooks[index], configuration.ref
        if target := webhook.client_config.service:
            service = ObjectRef.of("Service", target.name, target.namespace)
        lifted = webhook.failure_policy == "Ignore"
        evidence.append(observe(configuration, "webhooks", index, "failurePolicy"))
    facts = (name, service, failure, excerpt(error), missing.number, lifted)
    yield Finding.of(WebhookFailing(subject, *facts, workload=missing.workload), evidence)


def _configuration(name: str, snapshot: Snapshot) -> tuple[WebhookConfiguration, int] | None:
    """Names are unique only within a configuration, so one that fails closed is preferred."""
    configurations: list[WebhookConfiguration] = [each for kind in _KINDS for each in snapshot.all(kind)]
    named = [
        (each, at) for each in configurations for at, hook in enumerate(each.webhooks) if hook.name == name
    ]
    return min(named, key=lambda pair: pair[0].webhooks[pair[1]].failure_policy == "Ignore", default=None)
