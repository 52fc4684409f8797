"""What an earlier release stored still opens. Add a folder for each format; never rewrite one."""

from pathlib import Path

import pytest
from django.urls import reverse

from apps.export.formats import FORMATS
from apps.incidents.models import Record

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_record_and_a_publication_still_open(incident, viewer, client_of, folder):
    stored = {file.stem: file.read_bytes() for file in folder.iterdir()}
    incident.publications.create(number=1, data=stored.pop("publication"))
    record = {"history_data": stored["chronicle_data"], "boards_data": stored["boards_data"]}
    Record.objects.filter(incident=incident).update(**record)
    client = client_of(viewer)
    assert "were down for 39 minutes" in client.get(incident.get_absolute_url()).text
    assert "wrong namespace" in client.get(reverse("postmortems:detail", args=[incident.pk])).text
    assert "wrong namespace" in client.get(reverse("postmortems:version", args=[incident.pk, 1])).text
    for suffix in FORMATS:
        assert client.get(reverse("postmortems:export", args=[incident.pk, 1, suffix])).status_code == 200
