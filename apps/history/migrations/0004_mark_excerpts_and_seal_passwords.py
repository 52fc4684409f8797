import zlib
from typing import Any

import msgspec
from django.db import migrations

from apps.history.credentials import sealed


def mark_excerpts(apps: Any, _: Any) -> None:
    readings = apps.get_model("history", "Reading").objects.filter(origin="captured")
    excerpts = [pk for pk, record in readings.values_list("pk", "record").iterator() if not _is_whole(record)]
    for pk in excerpts:
        readings.filter(pk=pk).update(is_whole=False)


def _is_whole(record: bytes) -> bool:
    cluster = msgspec.msgpack.decode(zlib.decompress(record))["capacity"]["cluster"]
    return "requested" in cluster.get("resources", {}).get("cpu", {})


def seal_passwords(apps: Any, _: Any) -> None:
    for server in apps.get_model("history", "PrometheusServer").objects.filter(credentials=""):
        server.url, server.credentials = sealed(server.url)
        server.save()


class Migration(migrations.Migration):
    dependencies = [("history", "0003_whole_readings_and_credentials")]
    operations = [
        migrations.RunPython(mark_excerpts, migrations.RunPython.noop),
        migrations.RunPython(seal_passwords, migrations.RunPython.noop),
    ]
