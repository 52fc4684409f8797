import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.core.validators import validate_email
from django.urls import reverse

from apps.teams.accounts import reset_link, sign_in_link, user_ensure
from apps.teams.models import User


class Command(BaseCommand):
    help = "Print a one-time link that signs this address in, and create its account if there is none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--reset-password",
            action="store_true",
            help="Let them choose a new password. The account must exist.",
        )

    def handle(self, email: str, reset_password: bool, **_: Any) -> str:
        try:
            validate_email(email)
        except ValidationError:
            raise CommandError(f"{email} is not an email address.") from None
        if not User.objects.filter(email=email.lower()).exists():
            if reset_password:
                raise CommandError(f"No account has the address {email}. Check its spelling.")
            self.stderr.write(f"Created an account for {email}.", style_func=str)
        user = user_ensure(email)
        landing = "" if user.has_usable_password() else reverse("teams:account")
        link = reset_link(user) if reset_password else sign_in_link(user, landing)
        return _address() + link.removeprefix(settings.BASE_URL)


def _address() -> str:
    """`vacancy serve` picks its own address, which the operator's shell knows nothing of."""
    if "VACANCY_URL" not in os.environ and settings.SERVED_AT.exists():
        return str(settings.SERVED_AT.read_text())
    return str(settings.BASE_URL)
