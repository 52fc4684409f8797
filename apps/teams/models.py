from __future__ import annotations

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Self, TypeVar
from uuid import uuid4

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.urls import reverse
from django.utils import timezone

Owned = TypeVar("Owned", bound=models.Model)
INVITATION_LIFETIME = timedelta(days=7)


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=150, blank=True)
    is_active = models.BooleanField(default=True)
    time_zone = models.CharField(max_length=64, blank=True)

    objects = BaseUserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name or self.email


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class TeamQuerySet(models.QuerySet[Owned]):
    """For a model whose `team_path` is the lookup from it to its team."""

    def for_user(self, user: User, role: Role = Role.VIEWER) -> Self:
        teams = Membership.objects.filter(user=user, role__gte=role).values("team")
        return self.filter(**{f"{self.team_path}__in": teams})

    @property
    def team_path(self) -> str:
        return str(self.model.team_path)  # type: ignore[attr-defined]


class Team(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    name = models.CharField(max_length=100)
    sharing_enabled = models.BooleanField(
        "Allow links that open an incident without an account", default=True
    )
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    team_path = "pk"
    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("clusters:list", args=[self.pk])


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user.email} as {self.get_role_display().lower()}"


def secret_digest(secret: str) -> str:
    """Secrets are random and long, so a fast hash is enough and can be looked up."""
    return hashlib.sha256(secret.encode()).hexdigest()


class HashedSecret(models.Model):
    """A grant to whoever holds a secret that is shown once and never stored."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="%(class)ss")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    issued_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    secret_prefix = ""
    team_path = "team"

    class Meta:
        abstract = True

    def issue(self, by: User | None = None) -> str:
        self.issued_by = by
        secret = self.secret_prefix + secrets.token_urlsafe(32)
        self.digest = secret_digest(secret)
        self.save()
        return secret

    @property
    def revoke_url(self) -> str:
        raise NotImplementedError


def invitation_expiry() -> datetime:
    return timezone.now() + INVITATION_LIFETIME


class Invitation(HashedSecret):
    email = models.EmailField()
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.EDITOR)
    expires_at = models.DateTimeField(default=invitation_expiry)
    made_account = models.BooleanField(default=False)

    objects = TeamQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.email} as {self.get_role_display().lower()}"

    @property
    def revoke_url(self) -> str:
        return reverse("teams:invitation_revoke", args=[self.pk])


class Scope(models.TextChoices):
    UPLOAD = "upload", "Upload snapshots"
    READ = "read", "Read reports"
    BOTH = "both", "Upload snapshots and read reports"
    RESPOND = "respond", "Read reports, add notes and make shared links"


class ApiToken(HashedSecret):
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.UPLOAD)
    cluster = models.ForeignKey(
        "clusters.Cluster", models.CASCADE, null=True, blank=True, related_name="tokens"
    )
    last_used_at = models.DateTimeField(null=True)

    secret_prefix = "vacancy_"
    objects = TeamQuerySet.as_manager()

    def __str__(self) -> str:
        return f"token {self.name}"

    @property
    def revoke_url(self) -> str:
        return reverse("teams:token_revoke", args=[self.pk])

    def allows(self, scope: Scope) -> bool:
        included = {Scope.BOTH: (Scope.UPLOAD, Scope.READ), Scope.RESPOND: (Scope.READ,)}
        return scope in (self.scope, *included.get(Scope(self.scope), ()))


class AuditEntry(models.Model):
    """Actor and subject are text, so that an entry outlives both."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="audit_entries")
    at = models.DateTimeField(default=timezone.now)
    actor = models.TextField()
    action = models.CharField(max_length=60)
    subject = models.TextField()

    team_path = "team"
    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["-at", "-pk"]
        indexes = [models.Index(fields=["team", "-at"])]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"
