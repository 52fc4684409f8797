import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.management import BaseCommand, CommandError

from apps.site.backups import backup_write


class Command(BaseCommand):
    help = "Write the database and the stored snapshots to one zip file. Vacancy may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        try:
            # A backup that fails halfway must not replace a good one.
            with tempfile.TemporaryDirectory(dir=file.parent) as folder:
                draft = Path(folder, file.name)
                with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    backup_write(archive)
                draft.chmod(0o600)
                draft.replace(file)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        return f"Wrote {file}."
