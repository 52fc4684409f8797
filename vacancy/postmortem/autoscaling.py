"""Why the autoscaler did not help."""

from vacancy.autoscaler.results import OUTCOME_LABELS, Prospect
from vacancy.causes.cause import Cause
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.postmortem.chain import with_assumption
from vacancy.postmortem.story import Story
from vacancy.review.markup import escape, paragraphs, prompt, table
from vacancy.review.tense import past
from vacancy.timeline.entry import clause
from vacancy.timeline.faults import CONTROLLER_FAULTS, IMPACT_CODES, is_about_autoscaler, recounted

MOST_GROUPS = 8
# Blockers that no new node could lift.
_BEYOND_NODES = IMPACT_CODES | {
    *("pdb-blocks-eviction", "quota-exceeded", "stuck-starting", "scheduling-gate", "scheduler-missing"),
    *("claim-missing", "storage-class-missing", "claim-unbound", "volume-in-use", "pods-not-ready"),
}
_NONE = "The snapshots show no sign of one, so a node could come only if someone added it."
_QUESTIONS = {
    "autoscaler-controller-missing": "When and why was the controller removed, or was it never installed?",
    "autoscaler-crashing": "Since when had the controller been down, and what changed then?",
    "autoscaler-at-limit": "Why is the limit where it is, and is that reason still good?",
    "autoscaler-none": "Is the cluster meant to have a fixed size? If so, who watches its headroom?",
    "autoscaler-cloud-failure": "What do the cloud provider's own records say of the failed launches?",
}


def why_no_node(story: Story) -> str:
    acts = story.chronicle.acts
    causes = list({c.summary: c for act in acts for c in act.causes if is_about_autoscaler(c)}.values())
    prospect = next((prospect for act in acts for prospect in act.prospects), None)
    if not causes:
        return _not_at_fault(story, prospect)
    question = next((_QUESTIONS[cause.code] for cause in causes if cause.code in _QUESTIONS), "")
    first, *others = causes[:4]
    said = [
        story.cite_cause(
            _NONE if first.code == "autoscaler-none" else with_assumption(recounted(first), first), first
        ),
        _latent(story, first),
    ]
    said += [story.cite_cause(_further(first, cause), cause) for cause in others] + [
        _otherwise(first, prospect)
    ]
    return paragraphs(
        " ".join(filter(None, said)),
        _recorded(story, prospect),
        _groups(story, prospect) if prospect and len(prospect.options) > 1 else "",
        prompt(question) if question else "",
    )


def _further(first: Cause, cause: Cause) -> str:
    """A fault that explains nothing yet was waiting behind the first."""
    behind = first.code == "autoscaler-controller-missing" and cause.code in CONTROLLER_FAULTS
    return f"A second fault lay behind that one: {clause(recounted(cause))}." if behind else recounted(cause)


def _latent(story: Story, cause: Cause) -> str:
    baseline = story.chronicle.baseline
    risk = next((risk for risk in story.chronicle.latent if risk.code == cause.code), None)
    if baseline is None or risk is None:
        return ""
    words = f"The fault was latent: the snapshot of {story.clock.time(baseline.at)} shows it, "
    words += "but it did no harm until a pod needed a new node."
    return story.cite_cause(words, risk)


def _otherwise(cause: Cause, prospect: Prospect | None) -> str:
    able = next((option for option in prospect.options if option.fits), None) if prospect else None
    if cause.code not in CONTROLLER_FAULTS or not able or not prospect:
        return ""
    name = short_name(prospect.workload)
    return escape(f"In simulation, a working controller could have added a node that fit {name}.")


def _recorded(story: Story, prospect: Prospect | None) -> str:
    if not prospect or not prospect.recorded:
        return ""
    fact = Evidence(prospect.workload, "the autoscaler's event", prospect.recorded)
    verdict = " The simulation does not fully agree with it." if prospect.agrees is False else ""
    return story.cite(
        f"The autoscaler recorded: “{prospect.recorded}”.{verdict}", "The autoscaler's own record", [fact]
    )


def _groups(story: Story, prospect: Prospect) -> str:
    options, name = prospect.options[:MOST_GROUPS], short_name(prospect.workload)
    reasons = [
        " ".join(past(reason.summary) for reason in option.reasons) or option.note for option in options
    ]
    rows = [
        [escape(option.group), OUTCOME_LABELS[option.outcome], escape(why)]
        for option, why in zip(options, reasons, strict=True)
    ]
    facts = [Evidence(option.group, "new node", option.node or "unknown", "simulated") for option in options]
    lead = story.cite(f"A new node of each group was simulated for {name}.", "The simulated nodes", facts)
    return paragraphs(lead, table(("Group", "Result", "Why"), rows))


def _not_at_fault(story: Story, prospect: Prospect | None) -> str:
    if story.codes <= _BEYOND_NODES:
        return "A lack of nodes was not the obstacle, so no autoscaler could have helped."
    if prospect:
        facts = [fact for controller in story.peak.controllers for fact in controller.evidence]
        return paragraphs(
            story.cite(past(prospect.summary), "The autoscaler's state", facts), _recorded(story, prospect)
        )
    return prompt(
        "The snapshots do not show what the autoscaler did, or whether there is one. What do its logs say?"
    )
