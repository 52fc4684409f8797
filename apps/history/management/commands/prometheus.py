from argparse import ArgumentParser
from typing import Any
from uuid import UUID

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from apps.capture.prometheus import Prometheus
from apps.clusters.models import Cluster
from apps.history.backfill import backfill
from apps.history.credentials import sealed
from apps.history.models import PrometheusServer
from apps.teams.audit import audit
from vacancy.capacity.rollup import NO_POOL, Rollup
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.wording import count


class Command(BaseCommand):
    help = (
        "Name a cluster's Prometheus server: backfill its history now, and read its usage for right-sizing."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("cluster", type=UUID, help="The id in the cluster's address.")
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("url", nargs="?", help="Such as http://prometheus:9090.")
        choice.add_argument("--disconnect", action="store_true", help="Forget the server; history stays.")
        parser.add_argument(
            "--days", type=int, default=90, choices=range(731), metavar="0..730", help="To backfill."
        )

    def handle(self, cluster: UUID, url: str | None, days: int, **_: Any) -> str:
        if not (row := Cluster.objects.filter(pk=cluster).first()):
            raise CommandError(f"No cluster has the id {cluster}.")
        if not url:
            PrometheusServer.objects.filter(cluster=row).delete()
            audit(row.team, "operator", "prometheus.disconnected", row)
            return f"{row} no longer reads from Prometheus."
        try:
            added = backfill(row, Prometheus(url), timezone.now(), days)
        except InvalidInput as error:
            raise CommandError(error) from error
        address, credentials = sealed(url)
        PrometheusServer.objects.update_or_create(
            cluster=row, defaults={"url": address, "credentials": credentials}
        )
        audit(row.team, "operator", "prometheus.connected", row)
        hint = _hint(added) if days else ""
        return f"Connected {row}, and backfilled {count(len(added), 'hour')}. {hint}".strip()


def _hint(added: list[Rollup]) -> str:
    if not added:
        return "Either every hour has a capture, or this server does not scrape kube-state-metrics."
    if all(set(rollup.pools) == {NO_POOL} for rollup in added):
        return "No node has a pool: add the pool label to kube-state-metrics' --metric-labels-allowlist."
    return ""
