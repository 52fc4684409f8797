"""`vacancy serve`: the web app and its workers on this machine, with nothing else to install."""

import os
import socket
import time
from typing import Annotated

import typer

from apps.site.processes import Supervisor, python
from vacancy.cluster.errors import InvalidInput

FIRST_USER = "owner@localhost"
CELERY = python("celery", "--quiet", "--app", "apps.site.celery")


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Add a team that holds recorded incidents.")] = False,
) -> None:
    """Run the web app and its workers on 127.0.0.1. Data lives in $VACANCY_DATA_DIR."""
    listener = _bind(port)
    os.environ.setdefault("VACANCY_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
    os.environ.setdefault("VACANCY_LOG_LEVEL", "WARNING")
    # Celery warns of this at length, but on 127.0.0.1 it is the user's own choice.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:You're running the worker with superuser")
    greeting = _prepare(demo)
    listener.listen(1024)
    web = python("gunicorn", "--config", "python:apps.site.gunicorn", "--bind", f"fd://{listener.fileno()}")
    commands = {
        "web server": web,
        "worker": [*CELERY, "worker", "--queues", "small", "--concurrency", "2"],
        "worker for large snapshots": [*CELERY, "worker", "--queues", "large", "--concurrency", "1"],
        "scheduler": [*CELERY, "beat"],
    }
    with Supervisor(commands, share=listener.fileno()) as supervisor:
        print(greeting, flush=True)
        supervisor.watch()


def _bind(port: int) -> socket.socket:
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # The web server of a run that was killed needs a moment to let go of the port.
    for _ in range(10):
        try:
            listener.bind(("127.0.0.1", port))
        except OSError as error:
            reason = error.strerror
            time.sleep(0.2)
        else:
            return listener
    raise InvalidInput(f"Cannot use port {port}: {reason}. Choose another with --port.")


def _prepare(demo: bool) -> str:
    """Bring the database up to date, and return what to tell the first user."""
    import django
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connections

    os.environ["DJANGO_SETTINGS_MODULE"] = "apps.site.settings"
    try:
        django.setup()
    except OSError as error:
        raise InvalidInput(f"Cannot keep data in {error.filename}: {error.strerror}.") from None
    os.environ["VACANCY_DATA_DIR"] = str(settings.DATA_DIR)  # absolute, for processes that start elsewhere
    settings.SERVED_AT.write_text(settings.BASE_URL)
    call_command("migrate", verbosity=0, skip_checks=True)
    link = _first_sign_in_link(demo)
    connections.close_all()
    return (
        f"Vacancy is at {settings.BASE_URL}, with its data in {settings.DATA_DIR}\n"
        f"Sign in with this link, which works once:\n\n    {link}\n\nPress Ctrl-C to stop."
    )


def _first_sign_in_link(demo: bool) -> str:
    from apps.demo.loading import demo_ensure
    from apps.teams.accounts import sign_in_link, user_ensure
    from apps.teams.members import team_create
    from apps.teams.models import User

    user = User.objects.filter(is_active=True).order_by("pk").first() or user_ensure(FIRST_USER)
    if demo:
        print("Preparing the demo…", flush=True)
        return sign_in_link(user, demo_ensure(user))
    if not user.last_login and not user.memberships.exists():
        team_create("My team", user)
    return sign_in_link(user)
