from importlib import import_module

from django.apps import AppConfig


class PostmortemsConfig(AppConfig):
    name = "apps.postmortems"

    def ready(self) -> None:
        import_module(f"{self.name}.tracking")  # has receivers
