"""The what-if page: the changes, and the nodes before and after them."""

from functools import cached_property
from uuid import UUID

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode

from apps.clusters.access import fetch_ready
from apps.clusters.models import Snapshot
from apps.jobs.models import Job
from apps.snapshots.change_forms import change_menu, change_text, complaint
from apps.snapshots.focus import Focus
from apps.snapshots.frame import page_of, picture_response, render_tab
from apps.snapshots.simulation import Simulation, Step, simulation_start, step_of
from apps.snapshots.stored import parts_of
from apps.snapshots.tetris import Tetris
from apps.teams.access import MemberRequest, Rule, access
from vacancy.cluster.errors import InvalidInput
from vacancy.review.wells.packing import MOST_SHAPES
from vacancy.review.wells.survey import Survey
from vacancy.review.wells.view import Board, board_of

_TONES = {"resolves": "good", "safe": "good", "harms": "bad"}


class BeforeAndAfter:
    def __init__(self, snapshot: Snapshot, job: Job, query: QueryDict) -> None:
        simulation = job.result("simulation", Simulation)
        self.today, self.result, self.waiting = simulation.result, simulation.result.final, simulation.waiting
        self.tone = _TONES.get(self.result.effect, "warn")
        worst = {problem.workloads[0] for problem in snapshot.report.problems if problem.workloads}
        self.workloads = sorted(
            self.result.workloads, key=lambda each: (each.before == each.after, each.workload not in worst)
        )
        self.workload = query.get("workload") or next((each.workload for each in self.workloads), "")
        was = self._shape_among([shape.workload for shape in snapshot.report.shapes[:MOST_SHAPES]])
        now = self._shape_among([shape.workload for shape in self.waiting])
        before, after, resource = parts_of(snapshot), parts_of(snapshot, job), query.get("resource", "")
        resource = resource or (Survey(before, was) if now is None else Survey(after, now)).resource
        self.before = Survey(before, was, resource)
        self.after = Tetris(Survey(after, now, resource), query, self.workload)

    def _shape_among(self, workloads: list[str]) -> int | None:
        return workloads.index(self.workload) if self.workload in workloads else None

    @cached_property
    def board_before(self) -> Board:
        """Of a large cluster, the nodes that went and those that are drawn afterwards."""
        rows, present = self.before.nearest, self.after.survey.present
        if self.after.is_large:
            shown = set(self.after.page)
            rows = [row for row in rows if row in shown or not present[row]][
                : self.after.page.paginator.per_page
            ]
        return board_of(self.before, rows, self.after.view)


@access(Rule.VIEWER)
def whatif(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot, texts = fetch_ready(request, snapshot_id), request.GET.getlist("change")
    if "kind" in request.GET:
        return redirect(
            f"{request.path}?{urlencode({'change': [*texts, change_text(request.GET)]}, doseq=True)}"
        )
    steps, job, error = _started(snapshot, texts)
    outcome = BeforeAndAfter(snapshot, job, request.GET) if job and job.is_done else None
    focus = Focus(snapshot.report, request.GET)
    kept = texts if job and not job.is_failed else texts[: max(len(steps) - bool(job), 0)]
    refused = "".join(texts[len(kept) :][:1])
    return render_tab(
        request,
        snapshot,
        "whatif",
        steps=[(step, texts[:place] + texts[place + 1 :]) for place, step in enumerate(steps)],
        kept=kept,
        unproven=any(step.unsimulated for step in steps),
        focus=focus,
        job=job,
        error=error,
        outcome=outcome,
        workloads=outcome and page_of(request, outcome.workloads, "workloads", 10),
        picture=reverse("snapshots:whatif_picture", args=[snapshot_id]),
        menu=change_menu(outcome.after.survey if outcome else Survey(parts_of(snapshot)), focus, refused),
    )


@access(Rule.VIEWER)
def whatif_picture(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    steps, job, _ = _started(snapshot, request.GET.getlist("change"))
    if not job or not job.is_done:
        return redirect(f"{reverse('snapshots:whatif', args=[snapshot_id])}?{request.GET.urlencode()}")
    outcome = BeforeAndAfter(snapshot, job, request.GET)
    changes = "; ".join(step.words.removesuffix(".") for step in steps)
    return picture_response(
        outcome.after.board, f"Simulated on {snapshot}: {changes}. {outcome.result.summary}"
    )


def _started(snapshot: Snapshot, texts: list[str]) -> tuple[list[Step], Job | None, str]:
    """The steps up to the first that is wrong, and either their job or what is wrong."""
    steps: list[Step] = []
    try:
        for text in texts:
            steps.append(step_of(text, snapshot.report))
        return steps, simulation_start(snapshot, steps) if steps else None, ""
    except InvalidInput as error:
        return steps, None, complaint(error)
