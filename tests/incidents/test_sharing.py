"""What a shared link leaves out."""

import re

import pytest

from apps.incidents.models import Policy
from apps.incidents.telling import story_of as story_of_incident
from tests.incidents.test_pages import new_link, url
from tests.review.renaming import renamed, workloads_of
from tests.review.telling import RECORDED, STUCK, story_of, workload
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice

SECRET = "Marker: Ana Okafor moved Ledger-044d in 111122223333."


@pytest.mark.parametrize("name", RECORDED)
def test_no_other_workload_namespace_or_private_word_reaches_a_link(
    name, load, cluster_row, member, editor, client, tmp_path
):
    own = story_of(name).history.nameable
    kept = {"default", "kube-system", *(part for ref in own for part in (ref.name, ref.namespace))}
    others = {part for ref in workloads_of(name) for part in (ref.name, ref.namespace)} - kept
    others = {other for other in others if not any(other in part.split("-") for part in kept)}
    markers = {other: f"marker{number}x" for number, other in enumerate(sorted(others))}
    Policy.objects.create(team=cluster_row.team, open_after_minutes=0)
    pages = []
    for stage in renamed(name, markers, tmp_path):
        load(stage)
        for incident in cluster_row.incidents.all():
            member.post(url("extend", incident))
            write_everywhere(member, incident)
            incident.refresh_from_db()
            pages.append(client.get(new_link(member, incident)).text)
            assert "Marker" in member.get(incident.get_absolute_url()).text
            assert any(ref.name in pages[-1] for ref in incident.scope.workloads)
    assert pages
    leaks = rf".{{0,80}}(?:marker|(?<!\d)\d{{12}}(?!\d)|{editor.email}|another workload,).{{0,40}}"
    assert re.findall(leaks, "".join(pages), re.I) == []


def write_everywhere(member, incident):
    if not incident.notes.exists():
        member.post(url("edit", incident), {"title": SECRET, "severity": "sev3", "time_zone": "UTC"})
        member.post(url("note", incident), {"text": SECRET})
        member.post(url("apply", incident), {"summary": SECRET})
        member.post(url("annotate", incident, story_of_incident(incident).rows[0].key), {"text": SECRET})


def test_ticked_words_are_shown_as_written_and_without_their_author(incident, member, editor, client):
    member.post(url("note", incident), {"text": "Paging storage.", "shared": "on"})
    member.post(url("apply", incident), {"summary": "Added a node.", "shared": "on"})
    row = story_of_incident(incident).trigger.key
    member.post(url("annotate", incident, row), {"text": "A spot interruption.", "shared": "on"})
    page = client.get(new_link(member, incident)).text
    assert all(words in page for words in ("Paging storage.", "Added a node.", "A spot interruption."))
    assert editor.email not in page


def test_a_stranger_that_is_called_by_an_ordinary_word_stays_anonymous(incident, capture, member, client):
    capture("09:20", [*STUCK, workload(("a", "09:15"), name="storage", cpu="1")])
    assert "storage was deployed" in member.get(incident.get_absolute_url()).text
    page = client.get(new_link(member, incident)).text
    assert "Another workload was deployed" in page
    assert "storage" not in page


def test_a_link_withholds_only_remedies_that_touch_strangers(load, cluster_row, member, client):
    load("layered-blockers/1-stuck")
    incident = cluster_row.incidents.get()
    page = client.get(new_link(member, incident)).text
    assert "Next: Raise the maximum of node group general-2a" in page
    assert "patch statefulset/clickhouse" in page
    assert "Right-size" in member.get(incident.get_absolute_url()).text
    assert "Right-size" not in page


def test_a_cluster_that_is_named_by_its_arn_loses_the_account(incident, cluster_row, member, client):
    cluster_row.name = "arn:aws:eks:eu-west-1:111122223333:cluster/shop-eu"
    cluster_row.save()
    page = client.get(new_link(member, incident)).text
    assert "shop-eu" in page and "111122223333" not in page


def test_strangers_are_counted():
    web, *others = (ObjectRef.of("Deployment", name, "shop") for name in ("web", "a", "b", "c"))
    voice = Voice(involved=frozenset({web}))
    assert voice.names([*others, web]) == "web and 3 other workloads"
    assert voice.names(others[:1]) == "another workload"
