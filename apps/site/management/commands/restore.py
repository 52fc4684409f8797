from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.core.management import BaseCommand, CommandError

from apps.site.backups import MANIFEST, backup_restore


class Command(BaseCommand):
    help = "Restore a backup into an empty database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        try:
            with ZipFile(file) as archive:
                if MANIFEST not in archive.namelist():
                    raise CommandError(f"{file} is not a backup of Vacancy.")
                backup_restore(archive)
        except (OSError, BadZipFile) as error:
            raise CommandError(f"Cannot restore {file}: {error}") from None
        return f"Restored {file}."
