from django.urls import path

from apps.history.views import charts, settings

app_name = "history"
_TEAM, _CLUSTER = "teams/<uuid:team_id>/capacity/", "clusters/<uuid:cluster_id>/capacity/"
urlpatterns = [
    path(_TEAM, charts.capacity, name="team_capacity"),
    path(f"{_TEAM}reliability/", charts.reliability, name="team_reliability"),
    path(f"{_TEAM}month.pdf", charts.monthly, name="team_monthly"),
    path(f"{_TEAM}settings/", settings.preferences, name="settings"),
    path(_CLUSTER, charts.capacity, name="cluster_capacity"),
    path(f"{_CLUSTER}reliability/", charts.reliability, name="cluster_reliability"),
    path(f"{_CLUSTER}month.pdf", charts.monthly, name="cluster_monthly"),
]
