"""Rows that changed app, and work that was waiting, as release 0.1.0 left them."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from apps.incidents.following import catch_up
from apps.incidents.models import Mute
from apps.jobs.queue import jobs_for
from apps.notifications.models import Delivery
from apps.notifications.sending import deliver

FIRST_RELEASE = [("clusters", "0002_initial")] + [
    (app, "0001_initial") for app in ("teams", "incidents", "postmortems", "history")
]


def test_waiting_work_becomes_jobs_and_a_muted_run_mutes_its_cron_job(transactional_db):
    executor, now = MigrationExecutor(connection), timezone.now()
    executor.migrate(FIRST_RELEASE)
    try:
        old = executor.loader.project_state(FIRST_RELEASE).apps
        team = old.get_model("teams.Team").objects.create(name="Old")
        incident = team.clusters.create(name="a").incidents.create(first_snapshot_at=now, started_at=now)
        incident.cluster.mutes.create(workloads=["Job/shop/report-29000000", "Job/shop/import-7"])
        channel = team.channels.create(address="ops@example.com")
        for key, due_at in (("sent", None), ("unsent", now)):
            channel.deliveries.create(notice=team.notices.create(key=key), due_at=due_at)
    finally:
        call_command("migrate", verbosity=0)
    assert dict(Delivery.objects.values_list("notice__key", "is_pending")) == {"sent": False, "unsent": True}
    assert jobs_for(deliver, channel.pk).get().is_pending
    assert jobs_for(catch_up, incident.pk).get().is_pending
    assert Mute.objects.get().workloads == [
        "CronJob/shop/report",
        "Job/shop/import-7",
        "Job/shop/report-29000000",
    ]
