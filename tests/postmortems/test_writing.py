import json
import re

import pytest
from django.urls import reverse

from apps.incidents.following import catch_up_soon
from apps.incidents.models import Incident
from apps.postmortems.models import ActionItem, State
from apps.postmortems.writing import Conflict, WorkingCopy
from tests.review.telling import RECORDED, RECOVERED, STUCK


def url(name, incident, *more):
    return reverse(f"postmortems:{name}", args=[incident.pk, *more])


def copy_of(incident):
    return WorkingCopy(Incident.objects.get(pk=incident.pk))


def save(client, incident, markdown, base=0, **more):
    return client.post(url("edit", incident, "summary"), {"markdown": markdown, "base": base, **more})


@pytest.fixture
def author(editor, client_of):
    return client_of(editor)


def test_a_later_snapshot_rewrites_only_what_nobody_edited(incident, author, capture):
    cited = re.search(r"\[ref\]\(#(\w+)\)", copy_of(incident).text("summary"))
    evidence = copy_of(incident).document.exhibits[cited[1]]
    save(author, incident, f"Ours. {cited[0]}")
    capture("09:40", RECOVERED)
    copy = copy_of(incident)
    assert copy.text("summary") == f"Ours. {cited[0]}"
    assert copy.has_newer_draft("summary")
    assert "node c joined" in copy.text("resolution")
    assert copy.document.exhibits[cited[1]].facts == evidence.facts


def opened(client, incident):
    page = client.get(url("edit", incident, "summary")).text
    return {"basis": re.search(r'name="basis" value="([^"]+)"', page)[1]}


def test_a_section_saved_as_a_snapshot_arrives_keeps_its_evidence_and_is_flagged(incident, author, capture):
    capture("09:20", STUCK)
    form, before = opened(author, incident), copy_of(incident).text("summary")
    capture("09:40", RECOVERED)
    save(author, incident, f"Ours. {before}", **form)
    cited = set(re.findall(r"\(#(\w+)\)", before))
    assert cited - copy_of(incident).draft.exhibits.keys()
    assert cited <= copy_of(incident).document.exhibits.keys()
    assert "Check its figures" in author.get(url("detail", incident)).text
    assert "May be out of date:** Summary" in author.get(url("export", incident, "md")).text
    save(author, incident, "Checked.", base=1, **opened(author, incident))
    assert "out of date" not in author.get(url("export", incident, "md")).text


def test_an_untouched_section_saved_as_a_snapshot_arrives_follows_the_new_draft(incident, author, capture):
    form, before = opened(author, incident), copy_of(incident).text("summary")
    capture("09:40", RECOVERED)
    save(author, incident, before, **form)
    assert "It ended after node c joined" in copy_of(incident).text("summary")


def test_a_published_version_names_the_cluster_and_drops_only_unanswered_prompts(incident, author):
    assert "To fill in" in author.get(url("export", incident, "md")).text
    save(author, incident, copy_of(incident).text("summary") + "\n\n> **To fill in:** Who? The night shift.")
    author.post(url("publish", incident))
    published = author.get(url("export", incident, 1, "md")).text
    assert re.findall("To fill in.*", published) == ["To fill in:** Who? The night shift."]
    assert f"in cluster {incident.cluster.name}, web" in published


def test_an_item_that_the_draft_reports_as_done_is_closed_once(load, cluster_row, author):
    for stage in RECORDED["quota-then-memory"]:
        load(stage)
    incident = cluster_row.incidents.get()
    item = incident.action_items.get(title__startswith="Size quota")
    assert item.state == State.DONE
    author.post(url("action", incident, item.pk), {"title": "Ours", "due_on": "2030-01-01", "state": "open"})
    catch_up_soon(cluster_row.incidents.all())
    assert incident.action_items.get(pk=item.pk).state == State.OPEN


def test_the_second_of_two_editors_sees_both_texts_and_loses_neither(incident, author, owner, client_of):
    save(author, incident, "First words.")
    response = save(client_of(owner), incident, "Second words.")
    assert response.status_code == 409
    assert "First words." in response.text
    assert re.search(r"<textarea[^>]*>\s*Second words.", response.text)
    assert copy_of(incident).text("summary") == "First words."
    save(client_of(owner), incident, "Both.", base=1)
    assert [each.markdown for each in incident.revisions.all()] == ["Both.", "First words."]


def test_two_saves_in_the_same_instant_cannot_both_win(incident, editor):
    first, second = copy_of(incident), copy_of(incident)
    first.save("summary", "One.", 0, editor, first.basis("summary"))
    with pytest.raises(Conflict):
        second.save("summary", "Two.", 0, editor, second.basis("summary"))


def test_an_old_revision_or_the_draft_can_be_brought_back(incident, author):
    drafted = copy_of(incident).text("summary")
    save(author, incident, "One.")
    save(author, incident, "Two.", base=1)
    save(author, incident, "Two.", base=2, restore="1")
    assert copy_of(incident).text("summary") == "One."
    save(author, incident, "One.", base=3, restore="draft")
    assert copy_of(incident).text("summary") == drafted
    assert incident.revisions.count() == 4


def test_a_preview_saves_nothing(incident, author):
    assert "<strong>new</strong> &lt;b&gt;" in save(author, incident, "**new** <b>", preview="1").text
    assert not incident.revisions.exists()


def test_text_that_is_too_long_is_refused_and_kept_in_the_form(incident, author):
    response = save(author, incident, "word " * 11_000 + "last")
    assert "at most 50000 characters" in response.text
    assert "word last</textarea>" in response.text


def test_a_published_version_is_frozen(incident, author, capture, cluster_row):
    save(author, incident, "As published.")
    author.post(url("publish", incident))
    frozen = {
        suffix: author.get(url("export", incident, 1, suffix)).content for suffix in ("md", "html", "json")
    }
    save(author, incident, "Second thoughts.", base=1)
    capture("09:40", RECOVERED)
    cluster_row.snapshots.all().delete()
    assert {suffix: author.get(url("export", incident, 1, suffix)).content for suffix in frozen} == frozen
    assert b"As published." in frozen["md"]
    assert "Second thoughts." in author.get(url("export", incident, "md")).text


def test_nobody_publishes_text_that_they_have_not_seen(incident, author, capture):
    seen = copy_of(incident).fingerprint
    capture("09:40", RECOVERED)
    author.post(url("publish", incident), {"fingerprint": seen})
    assert not incident.publications.exists()


def test_an_export_is_named_safely_and_audited(incident, author, team):
    Incident.objects.update(title='東京"; x\r\nSet-Cookie: a', title_is_own=True)
    response = author.get(url("export", incident, "json"))
    assert response["Content-Disposition"] == 'attachment; filename="postmortem-x-set-cookie-a-draft.json"'
    assert json.loads(response.content)["title"].startswith("Postmortem: 東京")
    assert team.audit_entries.filter(action="postmortem.exported").exists()


def test_an_item_is_assigned_then_verified_then_found_to_regress(load, cluster_row, author, editor):
    stuck = load("limitrange-rollout/2-stuck")
    incident = cluster_row.incidents.get()
    item = incident.action_items.get(title__startswith="State requests")
    assert not ActionItem.objects.outstanding().exists()
    data = {"title": "Ours", "owner": editor.pk, "due_on": "2030-01-01", "state": "open"}
    author.post(url("action", incident, item.pk), data)
    assert list(ActionItem.objects.outstanding()) == [item]
    fixed = load("limitrange-rollout/3-fixed")
    item.refresh_from_db()
    assert (item.state, item.title, item.owner) == (State.VERIFIED, "Ours", editor)
    load(
        "limitrange-rollout/2-stuck", captured_at=fixed.captured_at + (fixed.captured_at - stuck.captured_at)
    )
    item.refresh_from_db()
    assert item.state == State.REGRESSED


def test_only_a_snapshot_verifies_and_only_a_member_owns(incident, author, outsider):
    data = {"title": "Ours", "owner": outsider.pk, "due_on": "2030-01-01", "state": "verified"}
    assert author.post(url("action", incident), data).text.count("Select a valid choice") == 2


def test_going_back_to_the_draft_keeps_what_was_typed_as_a_revision(incident, editor, client_of):
    client, url = client_of(editor), reverse("postmortems:edit", args=[incident.pk, "summary"])
    client.post(url, {"markdown": "Saved words", "base": 0})
    client.post(url, {"markdown": "Typed words", "base": 1, "restore": "draft"})
    revisions = [(each.markdown, each.follows_draft) for each in incident.revisions.order_by("number")]
    assert revisions == [("Saved words", False), ("Typed words", False), ("", True)]
