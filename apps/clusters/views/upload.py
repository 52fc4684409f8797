from http import HTTPStatus
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from apps.capture.recipe import KUBECTL_LINES, POWERSHELL_LINES
from apps.clusters.forms import UploadForm
from apps.clusters.models import Snapshot
from apps.clusters.naming import cluster_for_upload
from apps.clusters.uploads import upload_accept
from apps.refusals import too_large
from apps.teams.access import MemberRequest, Rule, access, fetch_team, submitted


@access(Rule.EDITOR)
def upload(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    names = list(team.clusters.filter(is_tentative=False).values_list("name", flat=True))
    initial = {"cluster": request.GET.get("cluster") or (names[0] if len(names) == 1 else "")}
    form = UploadForm(submitted(request), request.FILES or None, initial=initial)
    if form.is_valid():
        cluster = cluster_for_upload(team, form.cleaned_data["cluster"])
        snapshot = Snapshot(cluster=cluster, label=form.cleaned_data["label"], created_by=request.user.email)
        return redirect("clusters:progress", upload_accept(snapshot, form.uploads).pk)
    if form.errors and not request.accepts("text/html"):
        detail = " ".join(str(error) for errors in form.errors.values() for error in errors)
        return JsonResponse({"detail": detail}, status=HTTPStatus.BAD_REQUEST)
    context = {
        "form": form,
        "names": names,
        "max_bytes": settings.MAX_UPLOAD_BYTES,
        "too_large": too_large(settings.MAX_UPLOAD_BYTES),
        "kubectl": KUBECTL_LINES.strip(),
        "powershell": POWERSHELL_LINES.strip(),
        "curl": curl_line(),
    }
    return render(request, "clusters/upload.html", context)


def curl_line() -> str:
    url = settings.BASE_URL + reverse("api:upload")
    return f'curl -H "Authorization: Bearer $VACANCY_TOKEN" -F files=@snapshot.gz "{url}?cluster=NAME"'
