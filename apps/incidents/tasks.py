from uuid import UUID

from celery import shared_task
from django.db.models import F, QuerySet

from apps.incidents.following import incident_catch_up
from apps.incidents.models import Incident
from apps.site.celery import periodic, send_on_commit


@shared_task
def catch_up(incident_id: str) -> None:
    incident_catch_up(UUID(incident_id))


def catch_up_soon(incidents: QuerySet[Incident]) -> None:
    behind = list(incidents.values_list("pk", flat=True))
    Incident.objects.filter(pk__in=behind).update(wanted=F("wanted") + 1)
    for incident_id in behind:
        send_on_commit(catch_up, str(incident_id))


@periodic(seconds=30)
def resend_catch_ups() -> None:
    for incident_id in Incident.objects.exclude(built=F("wanted")).values_list("pk", flat=True):
        send_on_commit(catch_up, str(incident_id), expires=60)
