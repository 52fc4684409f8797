from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.core.management import call_command
from django.db.models.signals import post_migrate

from apps.disk import keep_reserve


class SiteConfig(AppConfig):
    name = "apps.site"

    def ready(self) -> None:
        import_module("apps.site.celery")  # shared tasks need the app before they are sent
        post_migrate.connect(prepare, sender=apps.get_app_config("teams"))


def prepare(using: str, **_: Any) -> None:
    keep_reserve()
    call_command("createcachetable", database=using, verbosity=0)
