from allauth.urls import urlpatterns as account_urls
from django.http import HttpRequest, JsonResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView

from apps.api.root import api
from apps.teams.access import Rule, access, declare


@access(Rule.PUBLIC)
@csrf_exempt
def no_such_path(request: HttpRequest) -> JsonResponse:
    """A script expects JSON even when it gets an id wrong."""
    return JsonResponse({"detail": "Nothing has this path. Is the id whole?"}, status=404)


urlpatterns = [
    path("", include("apps.teams.urls")),
    path("", include("apps.clusters.urls")),
    path("", include("apps.snapshots.urls")),
    path("", include("apps.incidents.urls")),
    path("", include("apps.postmortems.urls")),
    path("", include("apps.history.urls")),
    path("", include("apps.rightsizing.urls")),
    path("", include("apps.notifications.urls")),
    path("", include("apps.retention.urls")),
    # Addresses are not verified by email, so nobody may change theirs.
    path("accounts/email/", access(Rule.SIGNED_IN)(RedirectView.as_view(pattern_name="teams:account"))),
    declare(Rule.ACCOUNT, path("accounts/", include(account_urls))),
    declare(Rule.TOKEN, path("api/v1/", api.urls), public={"openapi-json", "openapi-view", "api-root"}),
    re_path(r"^api/", no_such_path, name="no_such_path"),
]
