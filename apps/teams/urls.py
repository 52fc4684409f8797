from django.urls import path

from apps.teams.views import account, members, team, tokens

app_name = "teams"
urlpatterns = [
    path("", account.home, name="home"),
    path("account/", account.account, name="account"),
    path("welcome/<token>/", account.welcome, name="welcome"),
    path("join/", account.join, name="join"),
    path("join/<token>/", account.invitation_open, name="invitation_open"),
    path("teams/", team.team_list, name="list"),
    path("teams/<uuid:team_id>/settings/", team.team_settings, name="settings"),
    path("teams/<uuid:team_id>/delete/", team.team_delete, name="delete"),
    path("teams/<uuid:team_id>/audit/", team.audit_log, name="audit"),
    path("teams/<uuid:team_id>/members/", members.members, name="members"),
    path("teams/<uuid:team_id>/leave/", members.leave, name="leave"),
    path("teams/<uuid:team_id>/tokens/", tokens.tokens, name="tokens"),
    path("members/<int:membership_id>/role/", members.member_role, name="member_role"),
    path("members/<int:membership_id>/remove/", members.member_remove, name="member_remove"),
    path("invitations/<int:invitation_id>/revoke/", members.invitation_revoke, name="invitation_revoke"),
    path("tokens/<int:token_id>/revoke/", tokens.token_revoke, name="token_revoke"),
]
