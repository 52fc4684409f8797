from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.core.management import call_command
from django.db.models.signals import post_migrate


class SiteConfig(AppConfig):
    name = "apps.site"

    def ready(self) -> None:
        import_module("apps.site.celery")  # shared tasks need the app before they are sent
        post_migrate.connect(create_cache_table, sender=apps.get_app_config("teams"))


def create_cache_table(using: str, **_: Any) -> None:
    call_command("createcachetable", database=using, verbosity=0)
