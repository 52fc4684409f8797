from importlib import import_module

from django.apps import AppConfig


class IncidentsConfig(AppConfig):
    name = "apps.incidents"

    def ready(self) -> None:
        import_module(f"{self.name}.opening")  # has a receiver
