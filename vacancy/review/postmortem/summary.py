"""The whole incident in a few sentences."""

import re

from vacancy.causes.cause import Problem
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import listed
from vacancy.review.markup import bullets, escape, paragraphs
from vacancy.review.postmortem.chain import NUMBERS
from vacancy.review.postmortem.course import follow_up_rows
from vacancy.review.postmortem.harm import opening
from vacancy.review.postmortem.story import Story
from vacancy.review.tense import past
from vacancy.review.timeline.entry import clause, sentence
from vacancy.review.timeline.faults import IMPACT_CODES, is_about_autoscaler
from vacancy.review.timeline.rows import point_fact

_ABOUT_AUTOSCALER = re.compile(r"[Aa]utoscaler|Karpenter|[Nn]ode group|NodePool|No group")


def summary(story: Story) -> str:
    problems, trigger = story.peak.problems, story.trigger
    began = story.cite_row(f"It began {story.trigger_word} {trigger.text}.", trigger) if trigger else ""
    first = " ".join(filter(None, [opening(story), began]))
    if len(problems) == 1:
        return paragraphs(f"{first} {_why(story, problems[0])}", _ending(story))
    lead = f"{first} There were {NUMBERS.get(len(problems), 'many')} separate problems:"
    return paragraphs(lead, bullets(_briefly(story, problem) for problem in problems), _ending(story))


def _lines(problem: Problem) -> tuple[list[str], list[str]]:
    """Why, in the past: what blocked the pods, and what kept a node from coming."""
    name = short_name(problem.workloads[0]) if problem.workloads else "the pod"
    lines = [past(re.sub(r"^It(s)?\b", lambda it: name + "'s" * bool(it[1]), line)) for line in problem.why]
    return [x for x in lines if not _ABOUT_AUTOSCALER.search(x)], [
        x for x in lines if _ABOUT_AUTOSCALER.search(x)
    ]


def _why(story: Story, problem: Problem) -> str:
    blockers, scaling = _lines(problem)
    causes = [c for c in story.peak.causes if c.problem == problem.id and c.code not in IMPACT_CODES]
    joined = " ".join(
        [
            *blockers[:1],
            *(
                f"{word}, {clause(x)}."
                for word, x in zip(("In addition", "Lastly"), blockers[1:], strict=False)
            ),
        ]
    )
    said = (
        [story.cite_cause(joined, *[c for c in causes if not is_about_autoscaler(c)][:3])] if blockers else []
    )
    for line in scaling[:1]:
        words = f"No node came to help, because {clause(line)}."
        if line.startswith("No autoscaler"):
            words = "The snapshots show no autoscaler that could have added a node."
        said.append(story.cite_cause(words, *[c for c in causes if is_about_autoscaler(c)][:1]))
    return " ".join(said)


def _briefly(story: Story, problem: Problem) -> str:
    causes = [
        cause for cause in story.peak.causes if cause.problem == problem.id and cause.code not in IMPACT_CODES
    ]
    words = " ".join(past(line) for line in problem.why if not _ABOUT_AUTOSCALER.search(line))
    return (
        f"**{escape(listed(map(short_name, problem.workloads), 3))}.** {story.cite_cause(words, *causes[:1])}"
    )


def _ending(story: Story) -> str:
    recovery, last = story.chronicle.recovery, story.chronicle.points[-1]
    if recovery is None:
        return story.cite(
            "The last snapshot does not show it ending.", "The last snapshot", [point_fact(last)]
        )
    fixes = sorted(story.marked("mitigation"), key=lambda row: row.kind != "remedy")
    said = []
    if fixes:
        fix = fixes[-1]
        said.append(story.cite_row(sentence(f"It ended after {clause(fix.text).partition(' (')[0]}"), fix))
    rows = follow_up_rows(story)
    faults = sum(row.kind == "fault" for row in rows)
    for back in [row for row in rows if row.kind == "autoscaler-back"][-1:]:
        hurdles = (
            f", once {NUMBERS.get(faults, 'several')} further faults were"
            if faults > 1
            else ", once a further fault was"
        )
        words = f"{back.text} {story.clock.when(back.when)}{f'{hurdles} repaired' if faults else ''}."
        said.append(story.cite_row(words, back))
    return " ".join(said)
