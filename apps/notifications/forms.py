from typing import Any

from django import forms
from django.core.validators import validate_email

from apps.notifications.messages import new_secret
from apps.notifications.models import Channel, Format, Topic
from apps.notifications.sending import refusal
from apps.teams.merging import MergingForm

MOST_CHANNELS = 20


class ChannelForm(MergingForm[Channel]):
    topics = forms.MultipleChoiceField(
        label="Send when", choices=Topic.choices, widget=forms.CheckboxSelectMultiple
    )
    renew_secret = forms.BooleanField(label="Replace its signing secret", required=False)

    class Meta:
        model = Channel
        fields = ["name", "address", "format", "topics"]

    def __init__(self, data: Any, channel: Channel) -> None:
        super().__init__(data, instance=channel)
        self.fields["format"].required = False
        if not channel.signing_secret:
            del self.fields["renew_secret"]
        if channel.is_webhook:  # its path is a secret, so no page shows it
            self.initial = {**self.initial, "address": ""}
            self.fields["address"].required = False
            self.fields["address"].help_text = "Leave it empty to keep the present one."

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if not address:
            return self.instance.address
        others = self.instance.team.channels.exclude(pk=self.instance.pk)
        if "://" not in address:
            validate_email(address)
        if reason := refusal(address):
            raise forms.ValidationError(reason)
        if others.filter(address=address).exists():
            raise forms.ValidationError("This address is already in the list.")
        if others.count() >= MOST_CHANNELS:
            raise forms.ValidationError(f"A team may have {MOST_CHANNELS} channels at most.")
        return address

    def clean_format(self) -> str:
        return self.cleaned_data["format"] or Format.CHAT

    def issue_secret(self) -> str:
        """A new signing secret, if the channel needs one. It is shown once."""
        channel = self.instance
        is_signed = channel.is_webhook and channel.format == Format.JSON
        if is_signed and (not channel.signing_secret or self.cleaned_data.get("renew_secret")):
            channel.signing_secret = new_secret()
            return channel.signing_secret
        return ""
