"""Who may have an account, and the one-time links that sign a user in."""

from typing import Any
from urllib.parse import urlencode

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.http import HttpRequest
from django.urls import reverse

from apps.teams.invitations import invitation_waiting
from apps.teams.models import User


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return settings.OPEN_SIGNUP or invitation_waiting(request) is not None


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return settings.OIDC_SIGNUP or bool(super().is_open_for_signup(request, sociallogin))

    def authenticate_by_email(self, sociallogin: Any) -> tuple[User, str] | None:
        """An account that another identity already opens may have been made to lie in wait."""
        match: tuple[User, str] | None = super().authenticate_by_email(sociallogin)
        return None if match and SocialAccount.objects.filter(user=match[0]).exists() else match

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> User:
        user: User = super().populate_user(request, sociallogin, data)
        user.name = (data.get("name") or "")[:150]
        return user


class SignInTokens(PasswordResetTokenGenerator):
    """A token covers the time of the last sign-in, so using it spends it."""

    key_salt = "vacancy.sign-in-link"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{user.pk}{user.password}{user.last_login}{user.email}{timestamp}"


def user_ensure(email: str) -> User:
    return User.objects.get_or_create(email=email.lower(), defaults={"password": make_password(None)})[0]


def sign_in_link(user: User, landing: str = "") -> str:
    path = reverse("teams:welcome", args=[f"{user.pk}.{SignInTokens().make_token(user)}"])
    return settings.BASE_URL + path + (f"?{urlencode({'next': landing}, safe='/')}" if landing else "")


def user_of_sign_in_link(token: str) -> User | None:
    user_id, _, signature = token.partition(".")
    user = User.objects.filter(pk=user_id[:18], is_active=True).first() if user_id.isdecimal() else None
    return user if SignInTokens().check_token(user, signature) else None
