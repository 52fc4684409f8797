import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.incidents.models import SharedLink
from apps.incidents.telling import story_of
from tests.review.telling import RECOVERED, STUCK, at


def url(name, incident, *more):
    return reverse(f"incidents:{name}", args=[incident.pk, *more])


def new_link(client, incident):
    return re.search(r"/s/[\w-]+/", client.post(url("share", incident), {"days": 7}).text)[0]


def test_a_link_opens_with_no_account_and_stays_out_of_indexes_referrers_and_storage(
    incident, member, client
):
    link = new_link(member, incident)
    response = client.get(link)
    assert incident.impact in response.text
    assert response["Referrer-Policy"] == "no-referrer"
    assert "noindex" in response["X-Robots-Tag"]
    assert not response.cookies
    assert not re.findall(r'href="(?!/static/|#)', response.text)
    stored = SharedLink.objects.get()
    assert link.split("/")[2] not in repr(vars(stored))
    assert round((stored.expires_at - timezone.now()) / timedelta(days=1)) == 7


@pytest.mark.parametrize("ending", ["expired", "revoked", "switched off", "mistyped"])
def test_a_link_stops_opening_at_once(incident, member, client, team, ending):
    link = new_link(member, incident)
    assert client.get(link).status_code == 200
    if ending == "expired":
        SharedLink.objects.update(expires_at=timezone.now())
    elif ending == "revoked":
        member.post(url("revoke", incident, SharedLink.objects.get().pk))
    elif ending == "switched off":
        type(team).objects.update(sharing_enabled=False)
        assert member.post(url("share", incident), {"days": 7}).status_code == 403
    response = client.get(link[:-2] + "/" if ending == "mistyped" else link)
    assert response.status_code == 404
    assert "web" not in re.sub(r"<head>.*</head>", "", response.text, flags=re.S)


def test_only_stale_data_says_to_recapture(incident, member, monkeypatch):
    assert "recapture first" in member.get(incident.get_absolute_url()).text
    monkeypatch.setattr(timezone, "now", lambda: at("09:14"))
    page = member.get(incident.get_absolute_url()).text
    assert "captured 4 min ago" in page
    assert "recapture first" not in page


def test_an_applied_remedy_is_checked_by_the_next_snapshot(incident, member, capture):
    member.post(url("apply", incident), {"summary": "Restarted it.", "at": "2026-03-09T09:12"})
    assert "The next snapshot will check it." in member.get(incident.get_absolute_url()).text
    capture("09:20", STUCK)
    member.post(url("apply", incident), {"summary": "Added a node.", "at": "2026-03-09T09:29"})
    capture("09:40", RECOVERED)
    page = member.get(url("timeline", incident)).text
    assert re.search(r"Restarted it.” The impact went on.*Added a node.” Nothing is blocked", page, re.S)


def test_a_temporary_override_needs_an_owner_and_an_expiry(incident, member, editor):
    data = {"summary": "Lowered requests.", "at": "2026-03-09T09:12", "temporary": "on"}
    assert member.post(url("apply", incident), data).text.count("A temporary override needs this.") == 2
    member.post(url("apply", incident), data | {"owner": editor.pk, "expires_at": "2026-03-10T09:00"})
    assert "Overdue" in member.get(incident.get_absolute_url()).text
    assert "Undo the temporary override" in member.get(reverse("postmortems:detail", args=[incident.pk])).text
    member.post(url("undo", incident, incident.applied.get().pk))
    assert "Overdue" not in member.get(incident.get_absolute_url()).text


def test_annotations_keep_their_row_when_the_timeline_is_built_again(incident, member, client, capture):
    trigger, link = story_of(incident).trigger, new_link(member, incident)
    member.post(url("annotate", incident, trigger.key), {"text": "A spot interruption.", "shared": "on"})
    capture("09:05", STUCK)
    capture("09:40", RECOVERED)
    assert "A spot interruption." in client.get(link).text
    member.post(url("annotate", incident, trigger.key), {"hidden": "on"})
    assert "node b went away" not in client.get(link).text.lower()
    assert "Node b went away" in member.get(url("timeline", incident)).text


def test_times_are_typed_and_shown_in_the_chosen_zone(incident, member):
    member.post(
        url("edit", incident), {"title": incident.title, "severity": "sev1", "time_zone": "Asia/Tokyo"}
    )
    member.post(url("note", incident), {"text": "Paged.", "at": "2026-03-09T18:03"})
    assert incident.notes.get().at == at("09:03")
    overview = member.get(incident.get_absolute_url()).text
    assert "Since 18:00 JST" in overview
    assert "As of 9 March 2026, 18:" in overview
    assert "<td>05:03</td>" in member.get(url("timeline", incident), {"zone": "America/New_York"}).text


def test_any_two_snapshots_can_be_compared_in_either_order(incident, member, capture, cluster_row):
    last, first = capture("09:40", RECOVERED), cluster_row.snapshots.last()
    address = reverse("incidents:compare", args=[cluster_row.pk])
    page = member.get(address, {"from": last.pk, "to": first.pk}).text
    assert "Node b went away." in page
    assert "Node c joined" in page
    assert member.get(address, {"from": "nonsense"}).status_code == 404
