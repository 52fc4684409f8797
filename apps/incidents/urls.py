from django.urls import include, path

from apps.incidents.views import commander, managing, problems, timeline

app_name = "incidents"

of_incident = [
    path("", commander.detail, name="detail"),
    path("edit/", managing.edit, name="edit"),
    path("extend/", managing.extend, name="extend"),
    path("reanalyse/", managing.reanalyse, name="reanalyse"),
    path("delete/", managing.delete, name="delete"),
    path("note/", managing.write_note, name="note"),
    path("note/<int:note_id>/", managing.write_note, name="note"),
    path("applied/<int:applied_id>/", managing.apply_remedy, name="apply"),
    path("applied/", managing.apply_remedy, name="apply"),
    path("applied/<int:applied_id>/undone/", managing.undo_remedy, name="undo"),
    path("share/", managing.share, name="share"),
    path("share/<int:link_id>/revoke/", managing.revoke, name="revoke"),
    path("timeline/", timeline.timeline, name="timeline"),
    path("timeline/<slug:row>/", timeline.annotate, name="annotate"),
]
urlpatterns = [
    path("teams/<uuid:team_id>/incidents/", problems.listing, name="list"),
    path("snapshots/<uuid:snapshot_id>/open-incident/", problems.open_incident, name="open"),
    path("snapshots/<uuid:snapshot_id>/mute/", problems.mute, name="mute"),
    path("mutes/<int:mute_id>/delete/", problems.unmute, name="unmute"),
    path("clusters/<uuid:cluster_id>/compare/", timeline.compare, name="compare"),
    path("incidents/<uuid:incident_id>/", include(of_incident)),
    path("s/<str:token>/", commander.shared, name="shared"),
]
