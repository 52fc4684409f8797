from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.core.validators import validate_email
from django.urls import reverse

from apps.teams.accounts import sign_in_link, user_ensure


class Command(BaseCommand):
    help = "Print a one-time link that signs this address in, and create its account if there is none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--reset-password", action="store_true", help="Let them choose a new password.")

    def handle(self, email: str, reset_password: bool, **_: Any) -> str:
        try:
            validate_email(email)
        except ValidationError:
            raise CommandError(f"{email} is not an email address.") from None
        user = user_ensure(email)
        if reset_password:
            user.set_unusable_password()
            user.save()
        return sign_in_link(user, "" if user.has_usable_password() else reverse("teams:account"))
