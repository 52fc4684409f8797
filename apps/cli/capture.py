"""`vacancy capture`: reads a live cluster, once or as an agent."""

import gzip
import logging
import os
import re
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import platformdirs
from typer import Option

from apps.capture.agent import Agent
from apps.capture.api import Api
from apps.capture.live import TIMEOUT_SECONDS, capture_from
from apps.capture.push import Server, Undelivered
from apps.capture.spool import Spool, file_name, own_spool, write_whole
from apps.capture.usage import UsageHistory
from apps.cli.inputs import Context, Kubeconfig, progress
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count
from vacancy.intake import stored

_SPOOLS = platformdirs.user_state_path("vacancy") / "spool"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def capture(
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The file to write; - is standard output. With --every, a folder."),
    ] = None,
    push: Annotated[
        str | None,
        Option(metavar="URL", help="Send to this Vacancy server, with the token in VACANCY_TOKEN."),
    ] = None,
    every: Annotated[
        str | None,
        Option(metavar="5m", help="Keep running: capture this often, and when a pod gets stuck or recovers."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Annotated[
        str, Option("--namespace", "-n", help="What to list where the whole cluster is forbidden.")
    ] = "",
    timeout: Annotated[str, Option(help="Give up on a capture after this long.")] = f"{TIMEOUT_SECONDS}s",
    spool: Annotated[Path | None, Option(help="Where --every keeps snapshots until they are sent.")] = None,
    prometheus: Annotated[
        str | None,
        Option(metavar="URL", envvar="VACANCY_PROMETHEUS_URL", help="Add usage history from here."),
    ] = None,
    usage_days: Annotated[int, Option(min=1, max=365, help="Days of history from Prometheus.")] = 14,
) -> None:
    """Take a redacted snapshot of a live cluster. Only reads, and never asks for Secrets."""
    if every and bool(push) == bool(output):
        raise InvalidInput("--every needs one destination: either --push URL or -o FOLDER.")
    interval, allowed = _seconds(every) if every else 0, _seconds(timeout)
    token_file = os.environ.get("VACANCY_TOKEN_FILE")
    token = Path(token_file) if token_file else os.environ.get("VACANCY_TOKEN", "")
    server = Server(push, token, agent=bool(every)) if push else None
    history = UsageHistory(prometheus, usage_days) if prometheus else None
    api = Api(kubeconfig, context, namespace)
    try:
        if every:
            folder = output or spool
            kept = Spool(folder) if folder else own_spool(_SPOOLS, f"{api.address} {push}", str(token))
            _keep_capturing(Agent(api, kept, interval, allowed, history), server)
        else:
            _hand_over(_take(api, allowed, history), output, server)
    except OSError as error:
        raise InvalidInput(f"Cannot write {output or spool or error.filename}: {error.strerror}.") from error


def _seconds(duration: str) -> int:
    parts = re.fullmatch(r"(?:\d{1,6}[smhd])+", duration) and re.findall(r"(\d+)(\w)", duration)
    if seconds := sum(int(number) * _UNITS[unit] for number, unit in parts or ()):
        return seconds
    raise InvalidInput(f"{duration!r} is not a duration such as 30s, 5m or 1h30m.")


def _take(api: Api, timeout: int, history: UsageHistory | None) -> Snapshot:
    snapshot = capture_from(api, progress, timeout)
    if history:
        progress("Reading usage from Prometheus")
        history.add_to(snapshot)
    progress("")
    return snapshot


def _keep_capturing(agent: Agent, server: Server | None) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z", level=logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    # As a container's first process, the agent would otherwise ignore SIGTERM.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    agent.run(server)


def _hand_over(snapshot: Snapshot, output: Path | None, server: Server | None) -> None:
    data = stored.dump(snapshot)
    default = Path(file_name(snapshot.captured_at or datetime.now(UTC)))
    places = [_save(data, output or default, default)] if output or not server else []
    try:
        places += [server.push(data)] if server else []
    except Undelivered as error:
        kept = places[0] if places else _save(data, default, default)
        raise InvalidInput(f"{str(error).rstrip('.')}. The snapshot is in {kept}.") from error
    held = f"{count(len(snapshot.all(Node)), 'node')} and {count(len(snapshot.all(Pod)), 'pod')}"
    for line in (f"Captured {held}: {', '.join(places)}", *(gap.summary for gap in snapshot.gaps)):
        print("".join(filter(str.isprintable, line)), file=sys.stderr)


def _save(data: bytes, output: Path, default: Path) -> str:
    if output == Path("-"):
        sys.stdout.buffer.write(data)
        return "standard output"
    path = output / default if output.is_dir() else output
    contents = gzip.decompress(data) if path.suffix == ".json" else data
    if path.exists() and not path.is_file():  # a pipe or device must not be replaced
        path.write_bytes(contents)
    else:
        write_whole(path.resolve(), contents)
    return str(path)
