"""One zip file of every row and stored snapshot, for any database, storage or later release."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID
from zipfile import ZipFile

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from apps.clusters.models import Snapshot
from apps.teams.models import User

FORMAT = 1
MANIFEST = "manifest.json"
# Migrations write the first two again, and sessions are better left behind.
LEFT_OUT = ("auth", "contenttypes", "sessions")


class Manifest(msgspec.Struct):
    format: int
    migrations: list[tuple[str, str]]
    deleted: list[UUID] = []  # snapshots whose rows were written, and which were gone before their files were


def backup_write(archive: ZipFile) -> None:
    executor = MigrationExecutor(connection)
    leaves = executor.loader.graph.leaf_nodes()
    if executor.migration_plan(leaves):
        raise CommandError("The database is not at this release. Check the settings, or run migrate first.")
    with _one_moment():
        for model in _models_at(leaves):
            _write_rows(archive, model)
        files = dict(Snapshot.objects.exclude(stored_as="").values_list("pk", "stored_as"))
    deleted = [key for key, name in files.items() if not _write_file(archive, key, name)]
    archive.writestr(MANIFEST, msgspec.json.encode(Manifest(FORMAT, leaves, deleted)))


def backup_restore(archive: ZipFile) -> None:
    """Rebuild the tables as they were when the backup was made, fill them, then migrate as usual."""
    manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    executor = MigrationExecutor(connection)
    _check_restorable(manifest, executor)
    executor.migrate(manifest.migrations)
    models = _models_at(manifest.migrations)
    with transaction.atomic(), connection.cursor() as cursor:
        for model in models:
            _restore_rows(archive, model)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        _restore_files(archive)
    call_command("migrate", verbosity=0)
    for snapshot in Snapshot.objects.filter(pk__in=manifest.deleted):
        snapshot.delete()


def _check_restorable(manifest: Manifest, executor: MigrationExecutor) -> None:
    if manifest.format > FORMAT or set(manifest.migrations) - set(executor.loader.graph.nodes):
        raise CommandError("This backup is from a later release of Vacancy. Upgrade first.")
    if User._meta.db_table in connection.introspection.table_names() and User.objects.exists():
        raise CommandError("This database already has users. Restore into an empty one.")


@contextmanager
def _one_moment() -> Iterator[None]:
    """Read the database as of one instant, while others go on writing."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _models_at(migrations: list[tuple[str, str]]) -> list[type[Model]]:
    apps = MigrationExecutor(connection).loader.project_state(migrations).apps
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.app_label not in LEFT_OUT]


def _table(model: type[Model]) -> str:
    return f"tables/{model._meta.label_lower}.jsonl"


def _write_rows(archive: ZipFile, model: type[Model]) -> None:
    with archive.open(_table(model), "w", force_zip64=True) as table:
        for row in model._base_manager.order_by("pk").values().iterator(chunk_size=100):
            table.write(msgspec.json.encode(row) + b"\n")


def _write_file(archive: ZipFile, snapshot_id: UUID, name: str) -> bool:
    """Whether the snapshot still exists. If its time has been corrected since, it has another file."""
    stored_as = Snapshot.objects.filter(pk=snapshot_id).values_list("stored_as", flat=True)
    while current := stored_as.first():
        try:
            with default_storage.open(current) as file:
                content = file.read()
        except Exception as error:  # each storage has its own errors for a file that vanishes
            if stored_as.first() == current:
                raise CommandError(f"Cannot read {current} from storage: {error}") from error
        else:
            archive.writestr(f"files/{name}", content)
            return True
    return False


def _restore_rows(archive: ZipFile, model: type[Model]) -> None:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    with archive.open(_table(model)) as table:
        for line in table:
            row: dict[str, Any] = msgspec.json.decode(line)
            values = {
                name: None if value is None else fields[name].to_python(value) for name, value in row.items()
            }
            model(**values).save_base(raw=True, force_insert=True)


def _restore_files(archive: ZipFile) -> None:
    for name in archive.namelist():
        if name.startswith("files/"):
            with archive.open(name) as source:
                default_storage.save(name.removeprefix("files/"), File(source))
