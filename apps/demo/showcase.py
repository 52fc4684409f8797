"""The demo's finished incident."""

from apps.incidents.following import catch_up, catch_up_soon
from apps.incidents.models import Incident
from apps.incidents.opening import incident_open
from apps.jobs.queue import jobs_for
from apps.jobs.runner import run_job
from apps.postmortems.writing import WorkingCopy
from apps.teams.models import Team, User

SHOWCASE = "idle-but-full"


def finish_incident(team: Team, user: User) -> str:
    """Extended over its follow-up work, with its action items taken up and its postmortem published."""
    snapshots = list(team.clusters.get(name=SHOWCASE).snapshots.ready())
    stuck = next(snapshot for snapshot in snapshots if snapshot.problems)
    row = Incident.objects.filter(pk=incident_open(stuck, stuck.report.problems[0], str(user)).pk)
    row.update(extended_until=snapshots[0].captured_at)
    catch_up_soon(row)
    for job in jobs_for(catch_up, row.get().pk):  # no worker runs yet
        run_job(job.pk)
    incident = row.get()
    incident.action_items.update(owner=user, is_edited=True)
    WorkingCopy(incident).publish(user)
    return incident.get_absolute_url()
