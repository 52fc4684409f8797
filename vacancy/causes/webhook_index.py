"""Admission webhooks by name, and those that have nothing to answer for them."""

from collections.abc import Iterator
from typing import NamedTuple

from vacancy.cluster.admission import (
    MutatingWebhookConfiguration,
    ValidatingWebhookConfiguration,
    Webhook,
    WebhookConfiguration,
)
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import Namespace
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.refusal_text import WebhookFailure
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import SERVICE_NAME, EndpointSlice, Service

CONFIGURATIONS = (MutatingWebhookConfiguration, ValidatingWebhookConfiguration)


class DeadWebhook(NamedTuple):
    configuration: ObjectRef
    webhook: Webhook
    service: ObjectRef
    failure: WebhookFailure
    evidence: Evidence


def dead_webhooks(snapshot: Snapshot) -> Iterator[DeadWebhook]:
    """Those that fail closed, could be called for a new pod, and whose Service cannot answer."""
    for configuration in configurations(snapshot):
        for index, webhook in enumerate(configuration.webhooks):
            target = webhook.client_config.service
            if target and webhook.failure_policy == "Fail" and webhook.covers_pod_creation:
                service = ObjectRef.of("Service", target.name, target.namespace)
                if (failure := _silence(service, snapshot)) and _selects_a_namespace(webhook, snapshot):
                    fact = observe(configuration, "webhooks", index, "clientConfig", "service", "name")
                    yield DeadWebhook(configuration.ref, webhook, service, failure, fact)


def _selects_a_namespace(webhook: Webhook, snapshot: Snapshot) -> bool:
    selected = (webhook.namespace_selector.matches(each.labels) for each in snapshot.all(Namespace))
    return not snapshot.knows(Namespace) or any(selected)


def _silence(service: ObjectRef, snapshot: Snapshot) -> WebhookFailure | None:
    if not snapshot.find(service):
        return "no-service" if snapshot.knows(Service, service.namespace) else None
    slices = snapshot.within(EndpointSlice, service.namespace)
    own = [each for each in slices if each.labels.get(SERVICE_NAME) == service.name]
    ready = any(end.conditions.ready is not False for each in own for end in each.endpoints or ())
    return "no-endpoints" if own and not ready else None


def configurations(snapshot: Snapshot) -> list[WebhookConfiguration]:
    return [each for kind in CONFIGURATIONS for each in snapshot.all(kind)]


def configuration_of(name: str, snapshot: Snapshot) -> tuple[WebhookConfiguration, int] | None:
    """Names are unique only within a configuration, so one that fails closed is preferred."""
    named = [
        (each, at)
        for each in configurations(snapshot)
        for at, hook in enumerate(each.webhooks)
        if hook.name == name
    ]
    return min(named, key=lambda pair: pair[0].webhooks[pair[1]].failure_policy == "Ignore", default=None)
