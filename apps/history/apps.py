from importlib import import_module

from django.apps import AppConfig


class HistoryConfig(AppConfig):
    name = "apps.history"

    def ready(self) -> None:
        for has_receivers in ("alerts", "recording"):
            import_module(f"{self.name}.{has_receivers}")
