"""Notes and recorded remedies."""

import re
from datetime import UTC, datetime
from html import unescape

from django.urls import reverse

NOON_IN_TOKYO = datetime(2026, 1, 5, 3, tzinfo=UTC)


def test_a_time_is_read_in_the_zone_that_was_being_viewed(incident, editor, client_of):
    client = client_of(editor)
    timeline = client.get(reverse("incidents:timeline", args=[incident.pk]), {"zone": "Asia/Tokyo"}).text
    form = unescape(re.search(r'href="([^"]+)">Add a note', timeline)[1])
    assert "Times are in Asia/Tokyo" in client.get(form).text
    assert "Tokyo" in client.post(form, {"text": "Paged", "at": "2026-01-05T12:00"}).url
    assert incident.notes.get().at == NOON_IN_TOKYO


def test_an_account_has_its_own_zone(incident, editor, viewer, client_of):
    client = client_of(editor)
    client.post(reverse("teams:account"), {"time_zone": "Asia/Tokyo"})
    client.post(
        reverse("incidents:apply", args=[incident.pk]), {"summary": "Scaled", "at": "2026-01-05T12:00"}
    )
    assert incident.applied.get().at == NOON_IN_TOKYO
    cluster = incident.cluster.get_absolute_url()
    assert "JST" in client.get(cluster).text and "JST" not in client_of(viewer).get(cluster).text


def test_entries_can_be_corrected_and_deleted(incident, editor, client_of):
    client, at = client_of(editor), NOON_IN_TOKYO.replace(second=42)
    note = incident.notes.create(text="Pagde", author="someone", at=at)
    applied = incident.applied.create(summary="Scaeld", author="someone", at=at)
    for entry, field, row in ((note, "text", "note"), (applied, "summary", "remedy")):
        url = entry.get_absolute_url()
        assert url in client.get(reverse("incidents:annotate", args=[incident.pk, f"{row}-{entry.pk}"])).text
        client.post(url, {field: "Corrected", "at": "2026-01-05T03:00"})
        entry.refresh_from_db()
        assert (getattr(entry, field), entry.at, entry.author) == ("Corrected", at, "someone")
        client.post(url, {"delete": ""})
    assert "Corrected" not in client.get(reverse("incidents:timeline", args=[incident.pk])).text
