"""The Celery app. A message is only a nudge: it may arrive twice or never."""

from __future__ import annotations

import logging
import os
import resource
import sys
from collections.abc import Callable
from typing import Any

from celery import Celery, Task
from celery.signals import setup_logging, worker_process_init
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apps.site.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # they import every view, which workers never use
app = Celery("vacancy")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@worker_process_init.connect
def cap_memory(**_: Any) -> None:
    """One hostile file then fails alone. Linux leaves mapped files, such as an upload, out of this limit."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (settings.WORKER_MEMORY_BYTES, settings.WORKER_MEMORY_BYTES))


def periodic(seconds: float) -> Callable[[Callable[[], None]], Task[[], None]]:
    """Make a function a task that beat sends at this interval."""

    def register(function: Callable[[], None]) -> Task[[], None]:
        task = app.task(function)
        # Runs that pile up during an outage expire, rather than all running afterwards.
        app.add_periodic_task(seconds, task.s(), name=task.name, expires=max(seconds * 3, 60))
        return task

    return register


def send_on_commit(task: Task[..., Any], *arguments: object, **options: Any) -> None:
    """Queue a task once its rows are visible. A broker outage never fails the caller."""

    def send() -> None:
        try:
            task.apply_async(arguments, **options)
        except (OperationalError, OSError) as error:
            logger.warning("Could not queue %s: %s", task.name, error)

    transaction.on_commit(send)
