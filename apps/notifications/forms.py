from typing import Any

from django import forms
from django.core.validators import validate_email

from apps.notifications.models import Channel, Topic
from apps.notifications.sending import refusal
from apps.teams.merging import MergingForm
from apps.teams.models import Team

MOST_CHANNELS = 20


class ChannelForm(MergingForm[Channel]):
    topics = forms.MultipleChoiceField(
        label="Send when", choices=Topic.choices, initial=Topic.values, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Channel
        fields = ["address", "topics"]

    def __init__(self, team: Team, data: Any = None) -> None:
        super().__init__(data, instance=Channel(team=team), initial={"topics": Topic.values})

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        channels = self.instance.team.channels
        if "://" not in address:
            validate_email(address)
        if reason := refusal(address):
            raise forms.ValidationError(reason)
        if channels.filter(address=address).exists():
            raise forms.ValidationError("This address is already in the list.")
        if channels.count() >= MOST_CHANNELS:
            raise forms.ValidationError(f"A team may have {MOST_CHANNELS} channels at most.")
        return address
