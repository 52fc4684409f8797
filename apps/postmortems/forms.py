from typing import Any

from django import forms
from django.core import signing
from django.utils import timezone

from apps.incidents.forms import members_of
from apps.postmortems.models import LONGEST_SECTION, ActionItem, State
from apps.postmortems.writing import Basis
from apps.teams.merging import MergingForm
from apps.teams.models import Team
from vacancy.cluster import serial


class BasisField(forms.Field):
    """Signed, since its evidence goes into the postmortem."""

    widget = forms.HiddenInput

    def prepare_value(self, value: Any) -> Any:
        is_new = isinstance(value, Basis)
        return signing.dumps(serial.to_builtins(value), salt="basis", compress=True) if is_new else value

    def to_python(self, value: Any) -> Basis | None:
        try:
            return serial.convert(signing.loads(value or "", salt="basis"), Basis)
        except signing.BadSignature:
            return None


class SectionForm(forms.Form):
    markdown = forms.CharField(
        label="Markdown", required=False, max_length=LONGEST_SECTION, widget=forms.Textarea({"rows": 22})
    )
    base = forms.IntegerField(min_value=0, widget=forms.HiddenInput)
    basis = BasisField(required=False)

    def clean_markdown(self) -> str:
        return str(self.cleaned_data["markdown"]).replace("\r\n", "\n")


class ActionForm(MergingForm[ActionItem]):
    class Meta:
        model = ActionItem
        fields = ["title", "owner", "due_on", "state"]
        widgets = {
            "title": forms.Textarea({"rows": 2}),
            "due_on": forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        }

    def __init__(self, data: Any, item: ActionItem, team: Team) -> None:
        super().__init__(data, instance=item)
        # Only a snapshot can verify an item or find that it regressed.
        states = dict.fromkeys([State(item.state), State.OPEN, State.DONE, State.DROPPED])
        self.fields["state"].choices = [(state.value, state.label) for state in states]  # type: ignore[attr-defined]
        self.fields["owner"].queryset = members_of(team)  # type: ignore[attr-defined]

    def save(self, commit: bool = True) -> ActionItem:
        self.instance.is_edited = True
        if "state" in self.changed_data and self.instance.state == State.DONE:
            self.instance.done_at = timezone.now()
        return super().save(commit)
