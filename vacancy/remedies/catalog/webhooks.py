"""Fixes for an admission webhook that the API server cannot call."""

from vacancy.causes.families.servers import ServerDown
from vacancy.causes.families.webhooks import WebhookFailing
from vacancy.cluster.admission import WebhookConfiguration
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import show
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import with_patch
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for

# A controller's retries back off to 1,000 seconds.
RETRY = "Controllers retry by themselves, but after a long failure can take 17 minutes to do so."
_UNSIMULATED = ["Vacancy cannot call webhooks, and another admission check may refuse the pods next."]


@fix_for(WebhookFailing)
def restore_webhook(cause: WebhookFailing, search: ProblemSearch) -> Fix | None:
    if search.has(ServerDown):
        return None
    if cause.lifted:
        return Fix(
            kind="wait", summary="Wait for the controller to retry", warning=RETRY, unsimulated=_UNSIMULATED
        )
    service = f"Service {cause.service.key}" if cause.service else "the server"
    how = {
        "no-service": f"install {service} again, with its pods",
        "no-endpoints": f"get the pods behind {service} ready",
        "certificate": "renew its certificate, or correct its caBundle",
        "timeout": f"check that {service} is healthy, and that no firewall keeps the API server from it",
        "tunnel": "get the konnectivity-agent pods running, and connected to the control plane",
        "other": f"check that {service} runs and accepts connections",
    }[cause.failure]
    commands = [kubectl("get", "services,pods", namespace=cause.service.namespace)] if cause.service else []
    if cause.failure == "tunnel":
        commands = [kubectl("get", "pods", "-o", "wide", namespace="kube-system")]
    if _deadlocked(cause, search):
        how = f"exempt the pods behind {service} from it, and only those, so that they can be created"
        commands = [show(cause.subject, verb="edit")]
    return Fix(
        kind="restore-webhook",
        summary=f"Restore webhook {cause.webhook}: {how}",
        objects=[cause.subject, *filter(None, [cause.service])],
        commands=commands,
        warning=RETRY,
        unsimulated=_UNSIMULATED,
    )


def _deadlocked(cause: WebhookFailing, search: ProblemSearch) -> bool:
    causes = (each.cause for each in search.causes if isinstance(each.cause, WebhookFailing))
    return any(each.deadlocked for each in causes if each.webhook == cause.webhook)


@fix_for(WebhookFailing)
def fail_open(cause: WebhookFailing, search: ProblemSearch) -> Fix | None:
    snapshot = search.context.cluster.snapshot
    configuration = snapshot.find(cause.subject)
    if cause.lifted or not isinstance(configuration, WebhookConfiguration):
        return None
    fix = Fix(
        kind="fail-open",
        aim="restore",
        rank=8,
        summary=f"Let webhook {cause.webhook} fail open until it is back",
        risk="Whatever it covers is then admitted without its checks or changes, so ask its owner first. "
        "An operator that manages the configuration may put the policy back.",
        warning=RETRY,
        temporary=True,
        unsimulated=_UNSIMULATED,
    )
    index = [each.name for each in configuration.webhooks].index(cause.webhook)
    edits = [
        Edit(("webhooks", index, "name"), cause.webhook, cause.webhook),
        Edit(("webhooks", index, "failurePolicy"), "Fail", "Ignore"),
    ]
    return with_patch(fix, configuration, edits, snapshot)


@fix_for(WebhookFailing)
def remove_leftover(cause: WebhookFailing, search: ProblemSearch) -> Fix | None:
    if cause.lifted or cause.failure != "no-service" or not search.context.state.snapshot.find(cause.subject):
        return None
    return Fix(
        kind="remove-webhook",
        rank=9,
        summary=f"If its server was uninstalled on purpose, delete {cause.subject.kind} {cause.subject.name}",
        objects=[cause.subject],
        commands=[
            f"{show(cause.subject, '-o', 'yaml')} > webhook.yaml && {show(cause.subject, verb='delete')}"
        ],
        undo=[kubectl("create", "-f", "webhook.yaml")],
        risk="Every webhook in it stops checking or changing what it covers.",
        warning=RETRY,
        unsimulated=_UNSIMULATED,
    )
