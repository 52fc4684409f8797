from django.urls import path

from apps.rightsizing import views

app_name = "rightsizing"
urlpatterns = [
    path("teams/<uuid:team_id>/capacity/right-sizing/", views.team_clusters, name="team"),
    path("clusters/<uuid:cluster_id>/capacity/right-sizing/", views.newest, name="cluster"),
    path("snapshots/<uuid:snapshot_id>/right-sizing/", views.plan, name="plan"),
]
