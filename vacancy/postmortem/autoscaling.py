"""Why the autoscaler did not help."""

from vacancy.autoscaler.causes import NoAutoscaler
from vacancy.autoscaler.results import OUTCOME_LABELS, Prospect
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import CLUSTER
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.postmortem.chain import autoscaler_causes, is_fault
from vacancy.postmortem.story import Story
from vacancy.review.markup import escape, paragraphs, prompt, table

MOST_CAUSES, MOST_GROUPS = 4, 8
_NONE = "The snapshots show no sign of one, so a node could come only if someone added it."


def why_no_node(story: Story) -> str:
    causes = autoscaler_causes(story)[:MOST_CAUSES]
    prospect = next((prospect for stage in story.history.stages for prospect in stage.prospects), None)
    if not causes:
        return _not_at_fault(story, prospect)
    first, *others = causes
    said = [
        story.cite_cause(_NONE, first) if first.code == NoAutoscaler.code else story.recount(first),
        _latent(story, first),
        *(story.recount(each, _lead(first, each)) for each in others),
        _otherwise(story, first, prospect),
    ]
    question = next((each.cause.question for each in causes if each.cause.question and is_fault(each)), "")
    return paragraphs(
        " ".join(filter(None, said)),
        _recorded(story, prospect),
        _groups(story, prospect) if prospect and len(prospect.options) > 1 else "",
        prompt(question) if question else "",
    )


def _lead(first: Finding, further: Finding) -> str:
    both = first.cause.role is further.cause.role is Role.CONTROLLER
    return "Another fault lay behind that one." if both else ""


def _latent(story: Story, finding: Finding) -> str:
    baseline = story.history.baseline
    risk = next((risk for risk in story.history.latent if risk.code == finding.code), None)
    if baseline is None or risk is None:
        return ""
    words = f"The fault was latent: the snapshot of {story.clock.time(baseline.at)} shows it, "
    return story.cite_cause(f"{words}but it did no harm until a pod needed a new node.", risk)


def _otherwise(story: Story, finding: Finding, prospect: Prospect | None) -> str:
    if finding.cause.role is not Role.CONTROLLER or not prospect or not any(o.fits for o in prospect.options):
        return ""
    name = story.voice.name(prospect.workload)
    return escape(f"In simulation, a working controller could have added a node that fit {name}.")


def _recorded(story: Story, prospect: Prospect | None) -> str:
    if not prospect or not prospect.recorded:
        return ""
    fact = Evidence(prospect.workload, "the autoscaler's event", prospect.recorded)
    verdict = " The simulation does not fully agree with it." if prospect.agrees is False else ""
    words = f"The autoscaler recorded: “{prospect.recorded}”.{verdict}"
    return story.cite(words, "The autoscaler's own record", [fact])


def _groups(story: Story, prospect: Prospect) -> str:
    options, name = prospect.options[:MOST_GROUPS], story.voice.name(prospect.workload)
    reasons = [
        " ".join(reason.words(story.voice) for reason in option.reasons) or option.note for option in options
    ]
    rows = [
        [escape(option.group), OUTCOME_LABELS[option.outcome], escape(why)]
        for option, why in zip(options, reasons, strict=True)
    ]
    facts = [
        Evidence(CLUSTER, f"a new node of {option.group}", option.node or "unknown", "simulated")
        for option in options
    ]
    lead = story.cite(f"A new node of each group was simulated for {name}.", "The simulated nodes", facts)
    return paragraphs(lead, table(("Group", "Result", "Why"), rows))


def _not_at_fault(story: Story, prospect: Prospect | None) -> str:
    obstacles = (each.cause for each in story.blockers if each.cause.role is not Role.IMPACT)
    if not any(cause.nodes_help for cause in obstacles):
        return "A lack of nodes was not the obstacle, so no autoscaler could have helped."
    if prospect:
        facts = [fact for controller in story.peak.controllers for fact in controller.evidence]
        words = f"At {story.clock.time(story.peak.at)}, the diagnosis was: “{prospect.summary}”"
        return paragraphs(story.cite(words, "The autoscaler's state", facts), _recorded(story, prospect))
    return "The snapshots do not show what the autoscaler did, or whether there was one."
