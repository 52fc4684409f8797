from django.urls import include, path

from apps.postmortems import views

app_name = "postmortems"

of_incident = [
    path("postmortem/", views.detail, name="detail"),
    path("postmortem.<slug:suffix>", views.export, name="export"),
    path("postmortem/publish/", views.publish, name="publish"),
    path("postmortem/edit/<slug:section>/", views.edit, name="edit"),
    path("postmortem/v<int:number>/", views.version, name="version"),
    path("postmortem/v<int:number>.<slug:suffix>", views.export, name="export"),
    path("actions/", views.actions, name="actions"),
    path("actions/new/", views.edit_action, name="action"),
    path("actions/<int:item_id>/", views.edit_action, name="action"),
]
urlpatterns = [path("incidents/<uuid:incident_id>/", include(of_incident))]
