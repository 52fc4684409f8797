"""The `vacancy` command."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from vacancy.cluster.errors import InvalidInput

COMMANDS = ("explain", "whatif", "check", "rightsize", "postmortem", "capture", "serve")
LONG_RUNNING = ("capture", "serve")


def main() -> None:
    # No array here is large enough to gain from threads, and starting them slows every run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing only the command that was asked for keeps a cold start short.
    chosen = [name for name in COMMANDS if sys.argv[1:2] == [name]]
    if chosen and chosen[0] not in LONG_RUNNING:
        gc.disable()
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(result_callback=_leave)(_program)
    for name in chosen or COMMANDS:
        app.command(name)(getattr(import_module(f"apps.cli.{name}"), name))
    try:
        app(prog_name="vacancy")
    except (InvalidInput, OSError) as error:
        line = "".join(each if each.isprintable() else " " for each in str(error))
        print("\r\x1b[K" * sys.stderr.isatty() + f"vacancy: {line}", file=sys.stderr)
        sys.exit(2)


def kubectl_plugin() -> None:
    """kubectl runs `kubectl-vacancy` for `kubectl vacancy`, whose default command is explain."""
    if not set(sys.argv[1:2]) & {*COMMANDS, "--version"}:
        sys.argv.insert(1, "explain")
    main()


def _leave(held: object, **_: object) -> None:
    """A command that returns its data ends here: freeing a large cluster takes half a second."""
    if held is not None:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # a tenth of a cold start

        print(version("vacancy"))
        raise typer.Exit


def _program(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find out why Kubernetes pods stay Pending, and what will fix it."""
