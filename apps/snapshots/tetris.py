"""Which wells a URL asks for: a whole small cluster, or a heat map and a page of its nearest misses."""

from dataclasses import dataclass
from functools import cached_property

from django.core.paginator import Page, Paginator
from django.http import QueryDict

from apps.clusters.models import Snapshot
from vacancy.review.wells.heat import HeatCell, heat_map
from vacancy.review.wells.survey import GROUPINGS, Survey
from vacancy.review.wells.view import Board, View, board_of

MOST_WELLS = 24
WELLS_A_PAGE = 12
PATCHES_A_PAGE = 24
STEPS_EACH_WAY = 30


@dataclass
class Tetris:
    survey: Survey
    query: QueryDict
    workload: str = ""

    groupings = GROUPINGS

    @property
    def is_large(self) -> bool:
        return len(self.survey.nearest) > MOST_WELLS

    @cached_property
    def group(self) -> str:
        if (asked := self.query.get("group", "")) in GROUPINGS:
            return asked
        return "pool" if self.is_large or not any(self.survey.nodes.zones) else "zone"

    @cached_property
    def _members(self) -> list[int]:
        names, asked = self.survey.groups(self.group), self.query.get("within")
        return [row for row in self.survey.nearest if names[row] == asked]

    @property
    def within(self) -> str:
        return self.query.get("within", "") if self._members else ""

    @cached_property
    def page(self) -> Page[int]:
        size = WELLS_A_PAGE if self.is_large else MOST_WELLS
        return Paginator(self._members or self.survey.nearest, size).get_page(self.query.get("page"))

    @cached_property
    def board(self) -> Board:
        return board_of(self.survey, list(self.page), self.view)

    @property
    def order(self) -> str:
        if not self.is_large:
            return ""
        return "Nearest misses first" if self.survey.pod else "Fullest first"

    @property
    def view(self) -> View:
        return View(group=self.group, workload=self.workload)

    @cached_property
    def heat(self) -> Page[HeatCell] | None:
        if not self.is_large or self.within:
            return None
        return Paginator(heat_map(self.survey, self.group), PATCHES_A_PAGE).get_page(self.query.get("groups"))


@dataclass
class Slider:
    steps: list[Snapshot]  # oldest first
    at: int

    @classmethod
    def around(cls, snapshot: Snapshot) -> "Slider":
        others = (
            snapshot.cluster.snapshots.ready().exclude(pk=snapshot.pk).only("cluster", "captured_at", "label")
        )
        same_time = others.filter(captured_at=snapshot.captured_at, created_at__lt=snapshot.created_at)
        earlier = others.filter(captured_at__lt=snapshot.captured_at) | same_time
        before = list(earlier[:STEPS_EACH_WAY])[::-1]
        after = others.exclude(pk__in=earlier.values("pk")).reverse()[:STEPS_EACH_WAY]
        return cls([*before, snapshot, *after], len(before))

    @property
    def last(self) -> int:
        return len(self.steps) - 1
