from django.urls import path

from apps.notifications import views

app_name = "notifications"
urlpatterns = [
    path("teams/<uuid:team_id>/capacity/notifications/", views.channels, name="channels"),
    path("channels/<uuid:channel_id>/", views.edit_channel, name="edit_channel"),
    path("channels/<uuid:channel_id>/test", views.test_channel, name="test_channel"),
    path("channels/<uuid:channel_id>/remove", views.remove_channel, name="remove_channel"),
]
