"""What set the incident off."""

from collections.abc import Iterator

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.quantity import figure, resource_name
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.wording import count
from vacancy.postmortem.harm import names
from vacancy.postmortem.story import Story
from vacancy.review.markup import bullets, paragraphs, prompt
from vacancy.timeline.changes import NodeChange, Scaled
from vacancy.timeline.entry import Entry, stamp
from vacancy.timeline.history import Point
from vacancy.timeline.plot import share, tightest
from vacancy.timeline.rows import NODE_LOSSES, leading_up_to, point_fact

_QUESTIONS = {
    "node-left": "Why did the {nodes} go away: a spot interruption, a scale-in, an upgrade or a fault?",
    "node-unready": "Why did the {nodes} stop being ready?",
    "cordoned": "What was the cordon for?",
    "scaled-up": "What asked for more replicas: a person, or a pod autoscaler under load?",
}


def trigger(story: Story) -> str:
    row = story.trigger
    if row is None:
        return paragraphs(_before(story), _candidates(story), prompt("What set it off?"))
    told = " ".join([story.narrate(row), *([_hosting(story, row)] if row.affects else [])])
    is_explained = (isinstance(row, NodeChange) and row.reasons) or (isinstance(row, Scaled) and row.rescale)
    question = "" if is_explained else _QUESTIONS.get(row.kind, "").format(nodes=_nodes(row))
    return paragraphs(_before(story), told, question and prompt(question))


def _candidates(story: Story) -> str:
    nearby = [story.narrate(row) for row in leading_up_to(story.rows, story.start)[-3:]]
    if not nearby:
        return "The snapshots show no change that set this off."
    return paragraphs("No change clearly set this off. These came just before it:", bullets(nearby))


def _nodes(row: Entry) -> str:
    return "nodes" if row.objects[1:] else "node"


def _hosting(story: Story, row: Entry) -> str:
    outages = [outage for outage in story.history.worst_first if outage.workload in row.affects]
    words = f"The {_nodes(row)} had been running pods of {names(story, outages)}."
    if row.kind in NODE_LOSSES and row.when.after and not story.start.after:
        displaced = story.clock.time(story.start.at)
        words += f" They were displaced at {displaced}, so that is most likely when it happened."
    facts = (fact for outage in outages[:3] for fact in outage.evidence)
    return story.cite(words, f"Pod conditions of {names(story, outages[:3])}", facts)


def _before(story: Story) -> str:
    point = story.history.baseline
    if point is None or point.nodes is None:
        return ""
    resource, nodes = tightest([point]), count(point.nodes, "node")
    words = f"In the last healthy snapshot, at {story.clock.time(point.at)}, the cluster had {nodes}"
    if (requested := share(point, resource, "requested")) is not None:
        words += f", and {requested:.0f}% of its {resource_name(resource)} was requested"
    return story.cite(f"{words}.", "The last healthy snapshot", _totals(point, resource))


def _totals(point: Point, resource: str) -> Iterator[Evidence]:
    yield point_fact(point)
    for part in ("allocatable", "requested"):
        if (amount := getattr(point.resources.get(resource), part, None)) is not None:
            yield Evidence(CLUSTER, f"{part} {resource} at {stamp(point.at)}", figure(resource, amount))
