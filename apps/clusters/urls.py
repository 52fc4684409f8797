from django.urls import path

from apps.clusters.views import capture, clusters, jobs, snapshots, upload

app_name = "clusters"
urlpatterns = [
    path("teams/<uuid:team_id>/", clusters.cluster_list, name="list"),
    path("teams/<uuid:team_id>/upload/", upload.upload, name="upload"),
    path("clusters/<uuid:cluster_id>/", clusters.cluster_detail, name="detail"),
    path("clusters/<uuid:cluster_id>/edit/", clusters.cluster_edit, name="edit"),
    path("clusters/<uuid:cluster_id>/delete/", clusters.cluster_delete, name="delete"),
    path("clusters/<uuid:cluster_id>/agent/", capture.agent, name="agent"),
    path("clusters/<uuid:cluster_id>/agent.yaml", capture.manifest, name="manifest"),
    path("clusters/<uuid:cluster_id>/capture/", capture.capture_now, name="capture"),
    path("clusters/<uuid:cluster_id>/schedule/", capture.schedule, name="schedule"),
    path("snapshots/<uuid:snapshot_id>/progress/", snapshots.progress, name="progress"),
    path("snapshots/<uuid:snapshot_id>/edit/", snapshots.edit, name="snapshot_edit"),
    path("snapshots/<uuid:snapshot_id>/reanalyse/", snapshots.reanalyse, name="reanalyse"),
    path("snapshots/<uuid:snapshot_id>/download/", snapshots.download, name="download"),
    path("snapshots/<uuid:snapshot_id>/report.json", snapshots.report, name="report"),
    path("jobs/<int:job_id>/", jobs.job_status, name="job"),
]
