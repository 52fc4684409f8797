"""Pods that are never created, because the API server cannot call an admission webhook that fails closed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from vacancy.causes import rules
from vacancy.causes.missing import MissingPods
from vacancy.causes.refusal_reports import LONGEST_SILENCE
from vacancy.causes.starting import kind_of
from vacancy.causes.state import ClusterState
from vacancy.causes.webhook_index import CONFIGURATIONS, configuration_of, configurations, dead_webhooks
from vacancy.causes.words import WorkloadCause, cannot, capital, does_not, quoted
from vacancy.cluster.admission import Webhook
from vacancy.cluster.node import Namespace
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.refusal_text import WEBHOOK_FAILURES, WebhookFailure
from vacancy.cluster.selectors import LabelSelector
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import DaemonSet, Deployment, Service, StatefulSet, Workload
from vacancy.findings.advice import LATER, Advice, Material, Setting, alert
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding

_CALLED = re.compile(r"https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc[:/]")


def _webhook_alert(_: Setting) -> Material:
    rejections = 'apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error"}'
    summary = "The API server cannot call webhook {{ $labels.name }}, and refuses requests."
    return alert("WebhookFailing", f"sum by (name) (rate({rejections}[5m])) > 0", "5m", summary)


@dataclass(frozen=True)
class WebhookFailing(WorkloadCause):
    """Its subject is the webhook's configuration, or `Webhook/NAME` if the snapshot has none."""

    webhook: str
    service: ObjectRef | None
    failure: WebhookFailure
    error: str
    pods: int
    lifted: bool  # it has since been removed or set to fail open, and the controller has yet to retry
    deadlocked: bool = False  # the pods that it refuses are those that would serve it
    back: bool = False  # it is `lifted` because its server is ready again

    code = "webhook-failing"
    role = Role.BLOCKER
    nodes_help = False
    rank = 16
    shared = general = True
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
            since = f"{voice.have()} a ready server again" if self.back else since
            return f"{webhook} refused pods of {self.name(voice)}, and {since}"
        own = f", and it {voice.pick('blocks', 'blocked')} its own server's pods" if self.deadlocked else ""
        return f"the API server {cannot(voice)} call {webhook}{self._reason(voice)}{own}"

    def _reason(self, voice: Voice) -> str:
        named = f" {self.service.key}" if self.service and voice.shows(self.service) else ""
        return {
            "no-service": f", whose Service{named} {does_not(voice)} exist",
            "no-endpoints": f", whose Service{named} {voice.have()} no ready endpoint",
            "certificate": f", whose certificate it {does_not(voice)} accept",
            "timeout": f", which {does_not(voice)} answer in time",
            "tunnel": f", as no Konnectivity agent {voice.pick('links', 'linked')} it to the nodes",
            "other": "",
        }[self.failure]


@rules.never_created
def _failing(missing: MissingPods) -> Iterator[Finding]:
    if not (parts := missing.refused_by("webhook-failing")):
        return
    (name, error), snapshot = parts, missing.snapshot
    failure: WebhookFailure = kind_of(error, WEBHOOK_FAILURES, "other")
    subject, evidence = ObjectRef.of("Webhook", name), missing.recorded
    service = ObjectRef.of("Service", *called.groups()) if (called := _CALLED.search(error)) else None
    lifted = all(map(snapshot.knows, CONFIGURATIONS))
    if configured := configuration_of(name, snapshot):
        configuration, index = configured
        webhook, subject = configuration.webhooks[index], configuration.ref
        if target := webhook.client_config.service:
            service = ObjectRef.of("Service", target.name, target.namespace)
        lifted = webhook.failure_policy == "Ignore"
        evidence.append(observe(configuration, "webhooks", index, "failurePolicy"))
    back = False
    if not lifted and failure in ("no-service", "no-endpoints") and (ready := _ready_since(service, missing)):
        # A condition keeps its first message, so after this long something else must be failing.
        back = not missing.state.older_than(min(ready), LONGEST_SILENCE)
        failure = failure if back else "other"
    facts = (name, service, failure, quoted(error), missing.number, lifted or back)
    cause = WebhookFailing(subject, *facts, _serves(missing, service), back, workload=missing.workload)
    yield Finding.of(cause, evidence)


def _ready_since(service: ObjectRef | None, missing: MissingPods) -> list[datetime]:
    """When each ready pod behind the Service became so."""
    pods = (pod for each in servers_of(service, missing.snapshot) for pod in missing.state.members(each.ref))
    conditions = filter(None, (pod.status.condition("Ready") for pod in pods if pod.ready))
    return [each.last_transition_time for each in conditions if each.last_transition_time]


@rules.never_created
def _unreachable(missing: MissingPods) -> Iterator[Finding]:
    """With no record of a refusal: a webhook that must be called, and has nothing to answer."""
    for dead in dead_webhooks(missing.snapshot) if missing.unrecorded else ():
        if not dead.webhook.match_conditions and _covers(dead.webhook, missing):
            facts = (dead.webhook.name, dead.service, dead.failure, "", missing.number, False)
            deadlocked = _serves(missing, dead.service)
            cause = WebhookFailing(dead.configuration, *facts, deadlocked, workload=missing.workload)
            yield Finding.of(cause, [dead.evidence]).assuming("No other check refuses the pods first.")
            return


@dataclass(frozen=True)
class WebhookDown(WebhookFailing):
    """No workload is known to have been refused, but an operator need not say that it was."""

    def summary(self, voice: Voice) -> str:
        fails, covers = voice.pick("fails", "failed"), voice.pick("covers", "covered")
        refused = f"pods that it {covers} {cannot(voice)} be created"
        return f"{self.brief(voice)} The webhook {fails} closed, so {refused}."


@rules.risk
def _down(state: ClusterState) -> Iterator[Finding]:
    for dead in dead_webhooks(state.snapshot):
        cause = WebhookDown(dead.configuration, dead.webhook.name, dead.service, dead.failure, "", 0, False)
        yield Finding.of(cause, [dead.evidence])


def webhooks_covering(missing: MissingPods) -> list[str]:
    """The names of those that these pods go through, the one that may take longest first."""
    hooks = [
        hook for each in configurations(missing.snapshot) for hook in each.webhooks if _covers(hook, missing)
    ]
    return [each.name for each in sorted(hooks, key=lambda each: -each.timeout_seconds)]


def _serves(missing: MissingPods, service: ObjectRef | None) -> bool:
    return any(each.ref == missing.workload for each in servers_of(service, missing.snapshot))


def servers_of(service: ObjectRef | None, snapshot: Snapshot) -> list[Workload]:
    found = snapshot.find(service) if service else None
    if not (isinstance(found, Service) and found.spec.selector):
        return []
    selector, kinds = LabelSelector(found.spec.selector), (Deployment, StatefulSet, DaemonSet)
    near = (each for kind in kinds for each in snapshot.within(kind, found.namespace))
    return [each for each in near if selector.matches(each.spec.template.metadata.labels)]


def _covers(webhook: Webhook, missing: MissingPods) -> bool:
    namespace = missing.snapshot.get(Namespace, missing.workload.namespace)
    known = namespace is not None or webhook.namespace_selector.empty
    return known and webhook.may_see(missing.controller.spec.template.metadata.labels, namespace)
