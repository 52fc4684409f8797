"""Alertmanager's webhook."""

from typing import Annotated

from ninja import Field, Router, Schema
from ninja.errors import HttpError
from pydantic import AwareDatetime

from apps.api.tokens import ClusterName, Refusal, TokenRequest, cluster_name, require
from apps.clusters.naming import cluster_named
from apps.incidents.alerts import alerts_receive
from apps.incidents.models import Alert
from apps.teams.models import Scope

router = Router()
# kube-state-metrics' labels. `pod` comes last: on a workload's metric it can be the exporter's own.
_SUBJECTS = ("deployment", "statefulset", "daemonset", "cronjob", "job_name", "pod")


class SentAlert(Schema):
    labels: dict[str, str]
    starts_at: AwareDatetime = Field(alias="startsAt")


class AlertGroup(Schema):
    alerts: Annotated[list[SentAlert], Field(max_length=20_000)]


class Received(Schema):
    capturing: bool = Field(description="Whether it started a capture.")


@router.post("/alerts", response={200: Received, frozenset({400, 401, 403, 404, 422}): Refusal})
def alerts(request: TokenRequest, group: AlertGroup, cluster: ClusterName = "") -> Received:
    """Only each alert's name, namespace, workload or pod, and start are kept."""
    require(request.auth, Scope.UPLOAD)
    name = cluster_name(request.auth, cluster.strip())
    if not (target := request.auth.cluster or cluster_named(request.auth.team, name)):
        raise HttpError(404, f"The team has no cluster named {name}.")
    rows = [
        Alert(
            cluster=target,
            name=_label(sent, "alertname") or "unnamed",
            namespace=_label(sent, "namespace"),
            subject=_label(sent, *_SUBJECTS),
            started_at=sent.starts_at,
        )
        for sent in group.alerts
    ]
    return Received(capturing=alerts_receive(target, rows))


def _label(sent: SentAlert, *names: str) -> str:
    value = next(filter(None, map(sent.labels.get, names)), "")
    return "".join(filter(str.isprintable, value[:253]))
