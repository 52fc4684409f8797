"""Two people with one form open: neither's save undoes the other's."""

from typing import Any, TypeVar

from django import forms
from django.db.models import Model
from django.http import QueryDict

Row = TypeVar("Row", bound=Model)
Values = dict[str, list[str]]  # by field, as a browser submits them
OPENED_WITH = "opened_with"


class MergingForm(forms.ModelForm[Row]):
    """A form for a stored row. It carries the values that it was opened with.

    A field that this person left alone takes whatever is stored now. Where both changed one field, nothing
    is saved, and the form comes back with this person's text and the other's beside it.
    """

    opened_with = forms.JSONField(required=False, widget=forms.HiddenInput)

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name == OPENED_WITH:
            return self._stored()
        return super().get_initial_for_field(field, field_name)

    def full_clean(self) -> None:
        clashes = self._merge() if self.is_bound else {}
        super().full_clean()
        if self.is_bound:
            self.cleaned_data.pop(OPENED_WITH, None)
        for name, values in clashes.items():
            self.add_error(
                name,
                f"Not saved yet. While you were editing, this became {self._in_words(name, values)}. "
                "Save again to replace it.",
            )

    def _merge(self) -> Values:
        """Rewrite the submitted data, and return the stored values that it would overwrite unseen."""
        try:
            opened = self.fields[OPENED_WITH].to_python(self[OPENED_WITH].data)
        except forms.ValidationError:
            return {}
        if not isinstance(opened, dict) or not isinstance(self.data, QueryDict):
            return {}
        stored, data, clashes = self._stored(), self.data.copy(), {}
        for name, theirs in stored.items():
            mine, before = _plain(data.getlist(self.add_prefix(name))), opened.get(name, theirs)
            if mine == before != theirs:
                data.setlist(self.add_prefix(name), theirs)
            elif theirs not in (before, mine):
                clashes[name] = theirs
        data[self.add_prefix(OPENED_WITH)] = self.fields[OPENED_WITH].prepare_value(stored)
        self.data = data
        return clashes

    def _stored(self) -> Values:
        return {
            name: _as_submitted(field.widget, field.prepare_value(self[name].initial))
            for name, field in self.fields.items()
            if name != OPENED_WITH
        }

    def _in_words(self, name: str, values: list[str]) -> str:
        widget = self.fields[name].widget
        if isinstance(widget, forms.CheckboxInput):
            return "ticked" if values else "unticked"
        labels = {str(value): str(label) for value, label in getattr(widget, "choices", ())}
        return ", ".join(f"“{labels.get(value, value)}”" for value in values) or "empty"


def _as_submitted(widget: Any, value: object) -> list[str]:
    if isinstance(widget, forms.CheckboxInput):
        return ["on"] if value else []
    shown = widget.format_value(value)
    return _plain(shown if isinstance(shown, list) else [shown or ""])


def _plain(values: list[str]) -> list[str]:
    """Browsers send a text area's lines with CRLF, and nothing at all for an empty choice."""
    return sorted(filter(None, (str(value).replace("\r\n", "\n").strip() for value in values)))
