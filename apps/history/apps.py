from importlib import import_module

from django.apps import AppConfig


class HistoryConfig(AppConfig):
    name = "apps.history"

    def ready(self) -> None:
        import_module(f"{self.name}.recording")  # has a receiver
