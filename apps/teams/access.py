"""Who may open a URL. Every view declares a rule, and one that does not is refused."""

from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum, auto
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, URLResolver
from django.utils.cache import add_never_cache_headers, patch_cache_control
from django.utils.deprecation import MiddlewareMixin

from apps.teams.models import Membership, Owned, Role, Team, User

View = TypeVar("View", bound=Callable[..., Any])
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class Rule(Enum):
    PUBLIC = auto()
    ACCOUNT = auto()  # django-allauth's pages, which guard themselves and hold no team's data
    LINK = auto()  # the view checks the secret in its `token` argument
    TOKEN = auto()  # the API checks the bearer token
    SIGNED_IN = auto()
    VIEWER = auto()
    EDITOR = auto()
    OWNER = auto()


ROLE_NEEDED = {Rule.VIEWER: Role.VIEWER, Rule.EDITOR: Role.EDITOR, Rule.OWNER: Role.OWNER}
NEEDS_SIGN_IN = {Rule.SIGNED_IN, *ROLE_NEEDED}


class MemberRequest(HttpRequest):
    """A signed-in request. `fetch` sets its team and role."""

    user: User
    team: Team
    role: Role


def access(rule: Rule, post: Rule | None = None) -> Callable[[View], View]:
    """Declare a view's rule, and optionally a stricter one for the methods that change things."""

    def mark(view: View) -> View:
        view.access_rules = (rule, post or rule)  # type: ignore[attr-defined]
        return view

    return mark


def declare(rule: Rule, urls: URLResolver, public: Collection[str] = ()) -> URLResolver:
    """Declare the rule for a library's URLs."""
    for pattern in patterns_in(urls.url_patterns):
        access(Rule.PUBLIC if pattern.name in public else rule)(pattern.callback)
    return urls


def patterns_in(urls: Iterable[URLPattern | URLResolver]) -> Iterator[URLPattern]:
    for entry in urls:
        yield from patterns_in(entry.url_patterns) if isinstance(entry, URLResolver) else [entry]


def rule_for(view: Callable[..., Any], method: str | None) -> Rule | None:
    to_read, to_change = getattr(view, "access_rules", (None, None))
    return to_read if method in SAFE_METHODS else to_change


def declared_rule(request: HttpRequest) -> Rule | None:
    return rule_for(request.resolver_match.func, request.method) if request.resolver_match else None


def fetch(request: MemberRequest, queryset: QuerySet[Owned], **lookup: Any) -> Owned:
    """Get one object under the view's declared role. To an outsider it does not exist."""
    owned: Any = queryset.all()
    found: Owned = get_object_or_404(
        owned.for_user(request.user).annotate(owning_team=F(owned.team_path)), **lookup
    )
    team_id = found.owning_team  # type: ignore[attr-defined]
    membership = get_object_or_404(Membership.objects.select_related("team"), user=request.user, team=team_id)
    request.team, request.role = membership.team, Role(membership.role)
    needed = ROLE_NEEDED[declared_rule(request) or Rule.OWNER]
    if request.role < needed:
        raise PermissionDenied(f"This needs the {needed.label.lower()} role in {request.team}.")
    return found


def fetch_team(request: MemberRequest, team_id: UUID) -> Team:
    return fetch(request, Team.objects.all(), pk=team_id)


def submitted(request: HttpRequest) -> QueryDict | None:
    """A form's data. Unlike `request.POST or None`, an empty submission still gets its errors."""
    return request.POST if request.method == "POST" else None


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        rule = declared_rule(request)
        if rule is None:
            raise Http404
        if rule in NEEDS_SIGN_IN and not request.user.is_authenticated:
            return _ask_to_sign_in(request)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        rule = declared_rule(request)
        response["X-Robots-Tag"] = "noindex, nofollow"
        if rule is Rule.LINK:
            response["Referrer-Policy"] = "no-referrer"
            add_never_cache_headers(response)
        elif not response.has_header("Cache-Control"):
            patch_cache_control(response, private=True, no_cache=True)
        return response


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:  # or the sign-in form would replace a part of the page
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    if request.method in SAFE_METHODS:
        return redirect_to_login(request.get_full_path())
    # Back to the form's page, where the browser puts back what was typed.
    return redirect_to_login(
        urlsplit(request.headers.get("Referer", "/"))._replace(scheme="", netloc="").geturl()
    )


def team_context(request: HttpRequest) -> dict[str, Any]:
    role = getattr(request, "role", 0)
    return {
        "team": getattr(request, "team", None),
        "can_edit": role >= Role.EDITOR,
        "can_manage": role >= Role.OWNER,
        "email_is_configured": settings.EMAIL_IS_CONFIGURED,
    }
