"""The Celery app. A message is only a nudge: it may arrive twice or never."""

import os
import resource
import sys
from typing import Any

from celery import Celery
from celery.signals import setup_logging, worker_process_init
from django.conf import settings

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
