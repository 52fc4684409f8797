from typing import Any

from django import forms
from django.core.files import File
from django.core.files.base import ContentFile
from django.utils import timezone

from apps.clusters.models import Cluster, Connection, Snapshot
from apps.clusters.naming import cluster_named
from apps.teams.merging import MergingForm

INTERVALS = [(0, "Never"), (5, "Every 5 minutes"), (15, "Every 15 minutes"), (60, "Hourly"), (1440, "Daily")]


class UploadForm(forms.Form):
    cluster = forms.CharField(
        max_length=100,
        help_text="One of the team's clusters, or a new name.",
        widget=forms.TextInput({"list": "clusters", "autocomplete": "off"}),
    )
    label = forms.CharField(
        max_length=200, required=False, help_text="Optional, such as “before the rollback”."
    )
    text = forms.CharField(
        label="Output of kubectl describe, get or top",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 8, "class": "mono", "spellcheck": "false"}),
    )

    def clean(self) -> None:
        self.uploads: list[File[Any]] = list(self.files.getlist("files")) if self.files else []
        if (text := self.cleaned_data.get("text", "")).strip():
            self.uploads.append(ContentFile(text.encode(), name="pasted text"))
        if not self.uploads:
            raise forms.ValidationError("Choose at least one file, or paste some kubectl output.")


class ClusterForm(MergingForm[Cluster]):
    class Meta:
        model = Cluster
        fields = ["name"]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        other = cluster_named(self.instance.team, name)
        if other and other != self.instance and other.name.casefold() == name.casefold():
            if not other.is_abandoned:
                raise forms.ValidationError(f"The team already has a cluster named {other}.")
            other.delete()
        return name


class ScheduleForm(MergingForm[Connection]):
    every_minutes = forms.TypedChoiceField(label="On a schedule", choices=INTERVALS, coerce=int)

    class Meta:
        model = Connection
        fields = ["every_minutes"]


class SnapshotForm(MergingForm[Snapshot]):
    captured_at = forms.DateTimeField(
        label="Captured at",
        help_text="Taken from the newest time in the data. Changing it runs the analysis again.",
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"),
    )

    class Meta:
        model = Snapshot
        fields = ["label", "captured_at"]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["captured_at"].label = f"Captured at ({timezone.get_current_timezone_name()})"

    def clean_captured_at(self) -> Any:
        moment = self.cleaned_data["captured_at"]
        if "captured_at" in self.changed_data and (moment.year < 2014 or moment > timezone.now()):
            raise forms.ValidationError("Give a time in the past, and no older than Kubernetes.")
        return moment
