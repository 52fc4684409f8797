"""The working copy of a postmortem: the draft, under whatever its authors have saved."""

import hashlib
from collections.abc import Iterator
from typing import cast

from django.db import IntegrityError, transaction
from django.db.models import Max, OuterRef, Subquery
from msgspec import Struct
from msgspec.structs import replace

from apps.export.document import Document, Section
from apps.export.postmortem import postmortem_document
from apps.incidents.models import Incident
from apps.incidents.telling import story_of
from apps.postmortems.models import Publication, Revision
from apps.teams.models import User
from vacancy.cluster import serial
from vacancy.cluster.wording import listed
from vacancy.postmortem.actions import Action
from vacancy.postmortem.checks import ActionState
from vacancy.review.codecs import JSON
from vacancy.review.exhibits import Exhibit
from vacancy.review.markup import without_prompts


class Conflict(Exception):
    """Someone else saved first."""


class Basis(Struct):
    """The draft that an author started from, and its evidence. A snapshot may replace both meanwhile."""

    draft: str
    exhibits: dict[str, Exhibit]


class WorkingCopy:
    def __init__(self, incident: Incident) -> None:
        self.incident = incident
        facts = {"Severity": incident.get_severity_display()}
        board, actions = incident.record.boards.peak, list(_actions(incident))
        self.draft = postmortem_document(story_of(incident), board, actions, incident.title, facts)
        self.drafted = {section.key: section.markdown for section in self.draft.sections}
        newest = incident.revisions.filter(section=OuterRef("section")).values("number")[:1]
        self.latest = {each.section: each for each in incident.revisions.filter(number=Subquery(newest))}
        self.edits = {key: revision for key, revision in self.latest.items() if not revision.follows_draft}

    def text(self, section: str) -> str:
        return self.edits[section].markdown if section in self.edits else self.drafted[section]

    def number(self, section: str) -> int:
        return self.latest[section].number if section in self.latest else 0

    def has_newer_draft(self, section: str) -> bool:
        return section in self.edits and self.edits[section].draft != self.drafted[section]

    def basis(self, section: str) -> Basis:
        draft = self.drafted[section]
        return Basis(draft, _cited_in(draft, self.draft.exhibits))

    @property
    def document(self) -> Document:
        kept = {name: exhibit for edit in self.edits.values() for name, exhibit in edit.exhibits.items()}
        sections = [Section(each.key, each.title, self.text(each.key)) for each in self.draft.sections]
        behind = listed(
            (each.title for each in sections if self.has_newer_draft(each.key)), most=len(sections)
        )
        caution = {"May be out of date": f"{behind}: edited before the draft last changed"} if behind else {}
        facts, exhibits = self.draft.facts | caution, kept | self.draft.exhibits
        return replace(self.draft, facts=facts, sections=sections, exhibits=exhibits)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(serial.to_json([self.draft.title, self.document.sections])).hexdigest()

    def save(self, section: str, markdown: str | None, base: int, author: User, basis: Basis) -> None:
        """None goes back to the draft. `base` is the revision that the author started from."""
        if base != self.number(section):
            raise Conflict
        text, earlier = markdown or "", self.incident.revisions.filter(section=section)
        known = {
            name: exhibit for revision in earlier.only("cited") for name, exhibit in revision.exhibits.items()
        }
        cited = _cited_in(text, known | basis.exhibits | self.document.exhibits)
        fields = {"markdown": text, "follows_draft": markdown is None, "draft": basis.draft}
        try:
            with transaction.atomic():
                Revision.objects.create(
                    incident=self.incident,
                    section=section,
                    number=base + 1,
                    cited=serial.to_builtins(cited),
                    author=str(author),
                    **fields,
                )
        except IntegrityError as error:
            raise Conflict from error

    @transaction.atomic
    def publish(self, author: User) -> Publication:
        Incident.objects.select_for_update().get(pk=self.incident.pk)
        number = 1 + self.incident.publications.aggregate(last=Max("number", default=0))["last"]
        publication = Publication(incident=self.incident, number=number, author=str(author))
        day = publication.created_at.astimezone(self.incident.zone)
        version = f"{number}, published by {author} on {day.day} {day:%B %Y}"
        sections = [replace(each, markdown=without_prompts(each.markdown)) for each in self.document.sections]
        facts = self.document.facts | {"Version": version}
        publication.data = JSON.encode(replace(self.document, sections=sections, facts=facts))
        publication.save()
        return publication


def _cited_in(markdown: str, exhibits: dict[str, Exhibit]) -> dict[str, Exhibit]:
    return {name: exhibit for name, exhibit in exhibits.items() if f"(#{name})" in markdown}


def _actions(incident: Incident) -> Iterator[Action]:
    for item in incident.action_items.select_related("owner"):
        owner, state = str(item.owner or ""), cast(ActionState, item.state)
        yield Action(
            key=item.key,
            title=item.title,
            why=item.why,
            material=item.material,
            due_on=item.due_on,
            owner=owner,
            state=state,
            done_at=item.done_at if state != "open" else None,
        )
    for override in incident.applied.filter(expires_at__isnull=False).select_related("owner"):
        assert override.expires_at
        yield Action(
            key=f"undo-{override.pk}",
            title=f"Undo the temporary override “{override.summary}”",
            due_on=override.expires_at.astimezone(incident.zone).date(),
            owner=str(override.owner or ""),
            state="done" if override.undone_at else "open",
        )
