from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import dateformat, timezone

from apps.clusters.models import Snapshot
from apps.incidents.models import Annotation, AppliedRemedy, Incident, Note, Policy
from apps.teams.merging import MergingForm, Row
from apps.teams.models import Team, User
from apps.teams.zones import zone_choices

MOST_CHOICES = 300


def members_of(team: Team) -> QuerySet[User]:
    return User.objects.filter(memberships__team=team).order_by("email")


def snapshot_label(snapshot: Snapshot) -> str:
    when = dateformat.format(timezone.localtime(snapshot.captured_at), "j M Y, H:i T")
    return f"{when} · {snapshot.label}" if snapshot.label else when


class MomentInput(forms.DateTimeInput):
    input_type = "datetime-local"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%dT%H:%M")


class PastMoment(forms.DateTimeField):
    """Empty means now."""

    widget = MomentInput

    def __init__(self) -> None:
        super().__init__(label="When", required=False, help_text="Empty means now.")

    def clean(self, value: Any) -> datetime:
        moment: datetime = super().clean(value) or timezone.now()
        if moment.year < 2000 or moment > timezone.now() + timedelta(minutes=5):
            raise forms.ValidationError("Give a time that has passed. Check the year and the time zone.")
        return moment


class IncidentForm(MergingForm[Incident]):
    time_zone = forms.ChoiceField(choices=zone_choices, help_text="For its pages, links and postmortem.")
    covers = forms.ChoiceField(label="Covers snapshots", required=False)
    closed = forms.BooleanField(label="Closed: later snapshots no longer join it", required=False)

    class Meta:
        model = Incident
        fields = ["title", "severity", "time_zone"]

    def __init__(self, data: Any, instance: Incident) -> None:
        super().__init__(data, instance=instance)
        since = instance.recovered_at or instance.started_at
        later = instance.cluster.snapshots.ready().filter(captured_at__gt=since).reverse()[:MOST_CHOICES]
        ends = {snapshot.captured_at.isoformat(): f"Up to {snapshot_label(snapshot)}" for snapshot in later}
        current = instance.extended_until.isoformat() if instance.extended_until else ""
        choices = (
            {current: "As it does now"}
            | {"": "Until one confirms recovery", "all": "Until it is closed"}
            | ends
        )
        self.fields["covers"].choices = list(choices.items())  # type: ignore[attr-defined]
        self.fields[
            "covers"
        ].help_text = "Extend it to take in follow-up work, such as repairing the autoscaler."
        self.initial = {
            **self.initial,
            "covers": "all" if instance.keeps_following else current,
            "closed": bool(instance.closed_at),
        }

    def changes(self) -> dict[str, object]:
        """Only what people set, since a worker may be writing the rest."""
        data, incident = self.cleaned_data, self.instance
        until = datetime.fromisoformat(data["covers"]) if data["covers"] not in ("", "all") else None
        if data["closed"] and until is None:
            until = incident.snapshots().values_list("captured_at", flat=True).first()
        renamed = {"title": data["title"], "title_is_own": True} if "title" in self.changed_data else {}
        graded = (
            {"severity": data["severity"], "severity_is_own": True} if "severity" in self.changed_data else {}
        )
        return (
            renamed
            | graded
            | {
                "time_zone": data["time_zone"],
                "extended_until": until,
                "keeps_following": data["covers"] == "all" and not data["closed"],
                "closed_at": (incident.closed_at or timezone.now()) if data["closed"] else None,
            }
        )


class EntryForm(MergingForm[Row]):
    at = PastMoment()

    def clean_at(self) -> Any:
        """The input has no seconds, so an untouched time would otherwise move among its neighbours."""
        typed, stored = self.cleaned_data["at"], self.initial["at"]
        return stored if stored and typed == stored.replace(second=0, microsecond=0) else typed


class NoteForm(EntryForm[Note]):
    class Meta:
        model = Note
        fields = ["text", "at", "shared"]
        widgets = {"text": forms.Textarea({"rows": 3})}

    def __init__(self, data: Any, note: Note) -> None:
        super().__init__(data, instance=note, initial={} if note.pk else {"at": None})


class AppliedForm(EntryForm[AppliedRemedy]):
    temporary = forms.BooleanField(
        label="It is a temporary override, which needs an owner and an expiry", required=False
    )

    class Meta:
        model = AppliedRemedy
        fields = ["summary", "at", "shared", "temporary", "owner", "expires_at", "undo"]
        widgets = {
            "summary": forms.Textarea({"rows": 2}),
            "undo": forms.Textarea({"rows": 2}),
            "expires_at": MomentInput(),
        }

    def __init__(self, data: Any, applied: AppliedRemedy, team: Team, suggested: dict[str, object]) -> None:
        initial = {"temporary": bool(applied.expires_at)} if applied.pk else {"at": None} | suggested
        super().__init__(data, instance=applied, initial=initial)
        self.fields["owner"].queryset = members_of(team)  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not data["temporary"]:
            return data | {"owner": None, "expires_at": None}
        for name in ("owner", "expires_at"):
            if not data.get(name) and name not in self.errors:
                self.add_error(name, "A temporary override needs this.")
        if data.get("expires_at") and data.get("at") and data["expires_at"] <= data["at"]:
            self.add_error("expires_at", "It must expire after it was applied.")
        return data


class AnnotationForm(MergingForm[Annotation]):
    class Meta:
        model = Annotation
        fields = ["text", "shared", "hidden"]
        widgets = {"text": forms.Textarea({"rows": 3})}


class ShareForm(forms.Form):
    days = forms.TypedChoiceField(
        label="Expires after", coerce=int, initial=7,
        choices=[(1, "1 day"), (7, "7 days"), (30, "30 days")],
    )  # fmt: skip


class MuteForm(forms.Form):
    reason = forms.CharField(label="Why", max_length=200, required=False)
    days = forms.TypedChoiceField(
        label="For", coerce=int, initial=30, required=False, empty_value=None,
        choices=[(1, "1 day"), (7, "7 days"), (30, "30 days"), ("", "Until it is unmuted")],
    )  # fmt: skip


class PolicyForm(MergingForm[Policy]):
    class Meta:
        model = Policy
        fields = ["open_after_minutes"]
