from django.urls import path

from apps.retention import views

app_name = "retention"
urlpatterns = [path("snapshots/<uuid:snapshot_id>/delete/", views.delete_snapshot, name="delete_snapshot")]
