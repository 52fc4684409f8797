from typing import Any

from django import forms

from apps.teams.merging import MergingForm
from apps.teams.models import ApiToken, Invitation, Membership, Role, Team, User
from apps.teams.zones import zone_choices


class NewTeamForm(forms.ModelForm[Team]):
    class Meta:
        model = Team
        fields = ["name"]


class TeamForm(MergingForm[Team]):
    class Meta:
        model = Team
        fields = ["name", "sharing_enabled"]


class ProfileForm(MergingForm[User]):
    time_zone = forms.ChoiceField(
        choices=lambda: [("", "UTC, or an incident's own zone"), *zone_choices()],
        required=False,
        help_text="Pages show times in it, and read the times that you type in it.",
    )

    class Meta:
        model = User
        fields = ["name", "time_zone"]


class InvitationForm(forms.ModelForm[Invitation]):
    class Meta:
        model = Invitation
        fields = ["email", "role"]

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()


class RoleForm(MergingForm[Membership]):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))

    class Meta:
        model = Membership
        fields = ["role"]

    def __init__(self, data: Any, membership: Membership) -> None:
        super().__init__(data, instance=membership, auto_id=False)
        self.fields["role"].widget.attrs["aria-label"] = f"Role of {membership.user}"


class TokenForm(forms.ModelForm[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["name", "scope", "cluster"]
        labels = {"scope": "May"}

    def __init__(self, data: Any, team: Team) -> None:
        super().__init__(data, instance=ApiToken(team=team))
        self.fields["cluster"] = forms.ModelChoiceField(
            team.clusters, required=False, empty_label="All clusters"
        )


class ConfirmNameForm(forms.Form):
    """Guards a deletion that cannot be undone."""

    confirm = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, data: Any, name: str) -> None:
        super().__init__(data)
        self.name = name
        self.fields["confirm"].label = f"Type “{name}” to confirm"

    def clean_confirm(self) -> str:
        if self.cleaned_data["confirm"] != self.name:
            raise forms.ValidationError("That is not its name, so nothing was deleted.")
        return self.name
