"""Who may have an account, and the one-time links that sign a user in."""

from typing import Any
from urllib.parse import urlencode

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse

from apps.teams.invitations import invitation_for_account
from apps.teams.models import User


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return settings.OPEN_SIGNUP or invitation_for_account(request).exists()

    @transaction.atomic
    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> Any:
        if not hasattr(form, "sociallogin"):  # otherwise the adapter below has spent it
            _spend_invitation(request, is_needed=not settings.OPEN_SIGNUP)
        return super().save_user(request, user, form, commit)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return settings.OIDC_SIGNUP or bool(super().is_open_for_signup(request, sociallogin))

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> Any:
        _spend_invitation(request, is_needed=not (settings.OPEN_SIGNUP or settings.OIDC_SIGNUP))
        return super().save_user(request, sociallogin, form)

    def authenticate_by_email(self, sociallogin: Any) -> tuple[User, str] | None:
        """An account that another identity already opens may have been made to lie in wait."""
        match: tuple[User, str] | None = super().authenticate_by_email(sociallogin)
        return None if match and SocialAccount.objects.filter(user=match[0]).exists() else match

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> User:
        user: User = super().populate_user(request, sociallogin, data)
        user.name = (data.get("name") or "")[:150]
        return user


def _spend_invitation(request: HttpRequest, *, is_needed: bool) -> None:
    """One conditional update, so that of two sign-ups at once only one succeeds."""
    if not invitation_for_account(request).update(made_account=True) and is_needed:
        raise PermissionDenied("This invitation has already made an account. Sign in with that one.")


class SignInTokens(PasswordResetTokenGenerator):
    """A token covers the time of the last sign-in, so using it spends it."""

    key_salt = "vacancy.sign-in-link"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{user.pk}{user.password}{user.last_login}{user.email}{timestamp}"


class ResetTokens(SignInTokens):
    key_salt = "vacancy.reset-link"


def user_ensure(email: str) -> User:
    return User.objects.get_or_create(email=email.lower(), defaults={"password": make_password(None)})[0]


def reset_link(user: User) -> str:
    """The old password works until this link is used."""
    return sign_in_link(user, reverse("account_set_password"), ResetTokens)


def sign_in_link(user: User, landing: str = "", tokens: type[SignInTokens] = SignInTokens) -> str:
    path = reverse("teams:welcome", args=[f"{user.pk}.{tokens().make_token(user)}"])
    return settings.BASE_URL + path + (f"?{urlencode({'next': landing}, safe='/')}" if landing else "")


def sign_in_link_redeem(token: str) -> User | None:
    user_id, _, signature = token.partition(".")
    user = User.objects.filter(pk=user_id[:18], is_active=True).first() if user_id.isdecimal() else None
    if user and ResetTokens().check_token(user, signature):
        user.set_unusable_password()
        user.save(update_fields=["password"])
        return user
    return user if SignInTokens().check_token(user, signature) else None
