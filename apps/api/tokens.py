"""What a bearer token may do, and to which clusters."""

from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja import Query, Schema
from ninja.errors import HttpError
from ninja.security import HttpBearer

from apps.clusters.models import Cluster
from apps.clusters.naming import cluster_named
from apps.teams.models import ApiToken, Scope, secret_digest

ClusterName = Annotated[str, Query(max_length=100, pattern=r"^[^\x00-\x1f]*$")]


class TokenRequest(HttpRequest):
    auth: ApiToken


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        tokens = ApiToken.objects.filter(digest=secret_digest(token))
        tokens.update(last_used_at=timezone.now())
        return tokens.select_related("team", "cluster").first()


class Refusal(Schema):
    detail: str


def require(token: ApiToken, scope: Scope) -> None:
    if not token.allows(scope):
        action = "add notes or make links" if scope is Scope.RESPOND else scope.label.lower()
        raise HttpError(403, f"This token may not {action}.")


def cluster_name(token: ApiToken, asked: str) -> str:
    if token.cluster and asked and cluster_named(token.team, asked) != token.cluster:
        raise HttpError(403, f"This token is for the cluster {token.cluster} alone.")
    if not token.cluster and not asked:
        raise HttpError(400, "Name the cluster, with ?cluster=NAME.")
    return asked


def reachable_clusters(token: ApiToken) -> QuerySet[Cluster]:
    return token.team.clusters.filter(pk=token.cluster_id) if token.cluster_id else token.team.clusters.all()
