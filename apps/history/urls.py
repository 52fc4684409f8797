from django.urls import path

from apps.history.views import charts, rightsizing, settings

app_name = "history"
_TEAM, _CLUSTER = "teams/<uuid:team_id>/capacity/", "clusters/<uuid:cluster_id>/capacity/"
urlpatterns = [
    path(_TEAM, charts.capacity, name="team_capacity"),
    path(f"{_TEAM}reliability/", charts.reliability, name="team_reliability"),
    path(f"{_TEAM}month.pdf", charts.monthly, name="team_monthly"),
    path(f"{_TEAM}right-sizing/", rightsizing.team_clusters, name="team_rightsizing"),
    path(f"{_TEAM}settings/", settings.preferences, name="settings"),
    path(f"{_TEAM}notifications/", settings.notifications, name="notifications"),
    path(_CLUSTER, charts.capacity, name="cluster_capacity"),
    path(f"{_CLUSTER}reliability/", charts.reliability, name="cluster_reliability"),
    path(f"{_CLUSTER}month.pdf", charts.monthly, name="cluster_monthly"),
    path(f"{_CLUSTER}right-sizing/", rightsizing.newest, name="cluster_rightsizing"),
    path("snapshots/<uuid:snapshot_id>/right-sizing/", rightsizing.plan, name="plan"),
    path("channels/<uuid:channel_id>/test", settings.test_channel, name="test_channel"),
    path("channels/<uuid:channel_id>/remove", settings.remove_channel, name="remove_channel"),
]
