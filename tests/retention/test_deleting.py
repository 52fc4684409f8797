"""A snapshot that someone deletes leaves nothing behind."""

import pytest
from django.urls import reverse

from apps.incidents.models import Incident, SharedLink, Status
from apps.jobs.models import Job
from apps.jobs.runner import run_job
from apps.jobs.tasks import sweep_jobs
from apps.notifications.models import Condition, Notice
from apps.notifications.tasks import keep_watch

MARKER = "marker-7c1"


@pytest.fixture
def mistake(push, series):
    """The only snapshot that shows the problem, and the only one to hold the marker."""
    stuck = series.workload("cart", [None], -10, nodeSelector={"pool": MARKER})
    return push([(-20, series.calm(-20)), (5, [*series.calm(5), series.node(MARKER, 5), *stuck])])[1]


@pytest.fixture
def link(mistake, team, client):
    url = reverse("incidents:shared", args=[SharedLink(team=team, incident=Incident.objects.get()).issue()])
    assert MARKER in client.get(url).text
    return url


def delete(client, snapshot, **fields):
    assert client.post(reverse("retention:delete_snapshot", args=[snapshot.pk]), fields).status_code == 302


def test_its_data_leaves_the_incident_its_link_and_its_messages(mistake, link, editor, client_of, client):
    incident, member = Incident.objects.get(), client_of(editor)
    incident.notes.create(text="Paged the owner")
    assert MARKER in str(Notice.objects.values())
    delete(member, mistake)
    keep_watch()
    page = member.get(incident.get_absolute_url()).text
    rows = [
        list(each.values())
        for each in (Incident.objects, Notice.objects, Condition.objects, incident.action_items)
    ]
    assert MARKER not in client.get(link).text + page + str(rows)
    assert "Paged the owner" in page and not incident.action_items.exists()
    assert (Incident.objects.get().status, Notice.objects.latest("pk").event) == (
        Status.CLOSED,
        "incident.closed",
    )


def test_the_link_loses_it_at_once_and_keeps_the_other_snapshots(
    mistake, link, push, series, client, monkeypatch
):
    push([(10, [*series.calm(10), *series.workload("cart", [None], -10, cpu="20")])])
    with monkeypatch.context() as no_worker:
        no_worker.setattr(run_job, "apply_async", lambda *_, **__: None)
        mistake.delete()
        assert MARKER not in client.get(link).text
    Job.objects.update(due_at=series.at(0))
    sweep_jobs()
    page = client.get(link).text
    assert MARKER not in page and "cart" in page


def test_the_page_names_what_would_remain_and_an_owner_can_delete_that_too(mistake, owner, client_of):
    Incident.objects.get().notes.create(text=MARKER)
    page = client_of(owner).get(reverse("retention:delete_snapshot", args=[mistake.pk])).text
    assert "What people wrote stays" in page and 'name="incidents"' in page
    delete(client_of(owner), mistake, incidents="on")
    assert not Incident.objects.exists()


def test_an_editor_cannot_delete_the_incident_with_it(mistake, editor, client_of):
    Incident.objects.get().notes.create(text="Ours")
    delete(client_of(editor), mistake, incidents="on")
    assert Incident.objects.get().notes.exists()
