from typing import Any

from django.apps import AppConfig

from apps.incidents.signals import caught_up


class PostmortemsConfig(AppConfig):
    name = "apps.postmortems"

    def ready(self) -> None:
        caught_up.connect(_suggest_actions)


def _suggest_actions(**arguments: Any) -> None:
    from apps.postmortems.tracking import suggest_actions

    suggest_actions(arguments["incident"], arguments["story"])
