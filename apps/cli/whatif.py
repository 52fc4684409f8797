"""`vacancy whatif`."""

from inspect import Parameter, signature
from typing import Annotated

import typer

from apps.cli.inputs import AsJson, Paths, load, print_json, progress
from vacancy.capacity.growth import simulate_growing
from vacancy.cluster.errors import InvalidInput
from vacancy.fit.cluster import Cluster
from vacancy.simulate.options import OPTIONS, parse_change


def whatif(paths: Paths, as_json: AsJson = False, **asked: list[str] | None) -> Cluster:
    """Simulate changes, then place every waiting pod. Each option can be repeated."""
    changes = [parse_change(name, text) for name in OPTIONS for text in asked[_parameter(name)] or ()]
    if not changes:
        raise InvalidInput("name at least one change, such as --add-nodes NODE=2; --help lists them all")
    cluster = Cluster.of(load(paths))
    progress("Simulating")
    _, result = simulate_growing(cluster, changes)
    if as_json:
        print_json(result)
        return cluster
    from apps.cli.whatif_text import show  # rich takes a tenth of a second to import

    progress("")
    show(result)
    return cluster


def _parameter(option: str) -> str:
    return option.replace("-", "_")


# typer reads a command's options from its signature, and these come from a table that the web form shares.
_fixed = list(signature(whatif).parameters.values())[:-1]
_changes = [
    Parameter(
        _parameter(name),
        Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[
            list[str] | None,
            typer.Option(f"--{name}", metavar=option.syntax, help=option.help, rich_help_panel="Changes"),
        ],
    )
    for name, option in OPTIONS.items()
]
vars(whatif)["__signature__"] = signature(whatif).replace(parameters=[*_fixed, *_changes])
