from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models import Model
from django.db.models.signals import post_delete

from apps.clusters.files import remove_folder, stored_folder, upload_folder


class ClustersConfig(AppConfig):
    name = "apps.clusters"

    def ready(self) -> None:
        import_module(f"{self.name}.failures")  # has receivers
        post_delete.connect(remove_files, sender=self.get_model("Snapshot"))


def remove_files(instance: Model, **_: Any) -> None:
    """A signal, so that it also follows the deletion of a cluster, a team or a queryset."""
    folders = [upload_folder(instance.pk), stored_folder(instance.pk)]

    def remove() -> None:
        for folder in folders:
            remove_folder(folder)

    transaction.on_commit(remove, robust=True)
