"""The what-if form: its fields for each kind of change, and how they become a change's text."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from django.http import QueryDict

from apps.snapshots.focus import Focus
from vacancy.cluster.errors import InvalidInput
from vacancy.review.wells.survey import Survey
from vacancy.simulate.options import OPTIONS, InvalidChange

MOST_SUGGESTIONS = 150
NODES_SAMPLED = 12  # whose pods are suggested
_TARGETS = {
    "pool": "Like this node or pool",
    "group": "Node group or NodePool",
    "budget": "Budget (namespace/name)",
    "quota": "Quota (namespace/name)",
}
_TITLES = {
    "remove-node": "Lose a node",
    "lose-zone": "Lose a zone",
    "group-limit": "Change an autoscaler limit",
    "pod-limit": "Change a pod limit",
    "requests": "Change requests",
    "replicas": "Change replicas",
    "tolerate": "Tolerate a taint",
    "selector": "Change a node selector",
    "spread": "Change a spread",
    "relax-anti-affinity": "Relax anti-affinity",
    "budget": "Edit a budget",
    "quota": "Edit a quota",
}


class Field(NamedTuple):
    name: str
    label: str
    example: str = ""
    suggestions: str = ""  # a key of Menu.suggestions
    value: str = ""
    required: bool = False


class Kind(NamedTuple):
    name: str
    title: str
    help: str
    fields: list[Field]


@dataclass
class Menu:
    kinds: list[Kind]
    suggestions: dict[str, list[str]]
    chosen: str  # the kind whose fields are shown


def change_menu(survey: Survey, focus: Focus, refused: str = "") -> Menu:
    """`refused` is the text of a change that could not be made, to be corrected."""
    suggestions = {
        target: list(islice(dict.fromkeys(filter(None, names)), MOST_SUGGESTIONS))
        for target, names in _names(survey, focus).items()
    }
    likely = {target: names[0] for target, names in suggestions.items() if names and target != "pod"}
    likely["home"] = next(iter(survey.pod.volume_zones), "") if survey.pod else ""
    kinds = {name: _kind(name, likely) for name in OPTIONS}
    name, _, text = refused.partition(":")
    if kind := kinds.get(name):
        typed = _fields_of(name, text)
        kinds[name] = kind._replace(
            fields=[each._replace(value=typed.get(each.name, "")) for each in kind.fields]
        )
    return Menu(list(kinds.values()), suggestions, name if kind else next(iter(kinds)))


def complaint(error: InvalidInput) -> str:
    if isinstance(error, InvalidChange):
        return f"{_title(error.name)}: {error.problem}."
    return str(error)


def _title(name: str) -> str:
    return _TITLES.get(name, name.replace("-", " ").capitalize())


def _fields_of(name: str, text: str) -> dict[str, str]:
    """The reverse of `change_text`."""
    target, _, value = text.partition("=")
    if name == "add-nodes":
        number, _, zone = value.partition("@")
        return {"target": target, "value": number, "zone": zone}
    if name == "requests":
        workload, _, container = target.partition(":")
        cpu, _, memory = f",{value}".partition(",memory=")
        return {
            "target": workload,
            "container": container,
            "cpu": cpu.removeprefix(",cpu=").strip(","),
            "memory": memory,
        }
    return {"target": target, "value": value}


def _names(survey: Survey, focus: Focus) -> dict[str, list[str]]:
    """By kind of target, the likeliest first."""
    columns, rows = survey.nodes, survey.nearest
    nodes = [columns.names[row] for row in rows[:MOST_SUGGESTIONS]]
    running = [each for row in rows[:NODES_SAMPLED] for each in survey.tenants(row) if not each.is_daemon]
    subjects = [cause.subject for cause in (*focus.causes, *focus.report.risks)]
    groups = [group.name for group in focus.report.autoscaler.groups]
    return {
        "node": nodes,
        "pool": [*nodes[:1], *Counter(columns.pools[row] for row in rows), *groups, *nodes],
        "group": groups,
        "zone": [*sorted(set(columns.zones)), *(survey.pod.volume_zones if survey.pod else ())],
        "workload": [
            focus.workload,
            *(shape.workload for _, shape in focus.choices),
            *(each.workload for each in running),
        ],
        "pod": [each.key for each in running],
        "budget": [ref.key for ref in subjects if ref.kind == "PodDisruptionBudget"],
        "quota": [ref.key for ref in subjects if ref.kind == "ResourceQuota"],
    }


def _kind(name: str, likely: dict[str, str]) -> Kind:
    option = OPTIONS[name]
    label = _TARGETS.get(option.target, option.target.capitalize())
    target = Field("target", label, "", option.target, likely.get(option.target, ""), required=True)
    title = _title(name)
    if name == "add-nodes":
        number = Field("value", "How many", value="1", required=True)
        return Kind(
            name, title, "", [target, number, Field("zone", "In zone", "the same", "zone", likely["home"])]
        )
    if name == "requests":
        sizes = [Field("cpu", "CPU", "500m"), Field("memory", "Memory", "1Gi")]
        return Kind(name, title, "", [target, Field("container", "Container", "if it has several"), *sizes])
    value = [Field("value", "Value", option.value, required=True)] if option.value else []
    return Kind(name, title, option.help, [target, *value])


def change_text(form: QueryDict) -> str:
    """`KIND:TARGET=VALUE`, as it stands in a what-if's URL."""

    def given(name: str, before: str = "") -> str:
        words = form.get(name, "").strip()
        return words and before + words

    sizes = ",".join(filter(None, (given("cpu", "cpu="), given("memory", "memory="))))
    value = sizes or given("value") + given("zone", "@")
    return f"{given('kind')}:{given('target')}{given('container', ':')}{value and '='}{value}"
