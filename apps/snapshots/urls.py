from django.urls import include, path

from apps.snapshots import readiness, views, whatif

app_name = "snapshots"
_pages = [
    path("", views.detail, name="detail"),
    path("nodes.svg", views.picture, name="picture"),
    path("nodes/", views.nodes, name="nodes"),
    path("node/", views.node, name="node"),
    path("autoscaler/", views.autoscaler, name="autoscaler"),
    path("what-if/", whatif.whatif, name="whatif"),
    path("what-if/nodes.svg", whatif.whatif_picture, name="whatif_picture"),
    path("readiness/", readiness.page, name="readiness"),
    path("readiness/panel/", readiness.panel, name="readiness_panel"),
]
urlpatterns = [path("snapshots/<uuid:snapshot_id>/", include(_pages))]
