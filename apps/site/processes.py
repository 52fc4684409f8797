"""Keep a few processes running, and stop them together."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from billiard.util import set_pdeathsig  # type: ignore[attr-defined]

from vacancy.cluster.errors import InvalidInput

GRACE_SECONDS = 5
# Gunicorn and Celery import from the current folder, where someone else's `apps` would shadow ours.
PACKAGES = Path(__file__).parents[2]
MOST_FAILED_STARTS = 3
STARTING_SECONDS = 30


def python(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", module, *arguments]


class Supervisor:
    def __init__(self, commands: Mapping[str, list[str]], share: int) -> None:
        """`share` is a file descriptor that the processes inherit."""
        self._commands, self._share = commands, share
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._started: dict[str, float] = {}
        self._failed_starts: Counter[str] = Counter()

    def __enter__(self) -> Self:
        for stop in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        for name in self._commands:
            self._start(name)
        return self

    def __exit__(self, *_: object) -> None:
        """A job that is cut short runs again at the next start."""
        for process in self._running.values():
            process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for process in self._running.values():
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(deadline - time.monotonic())
            _kill_group(process)

    def watch(self) -> None:
        """Restart whatever stops, until interrupted."""
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
                for name, process in self._running.items():
                    if process.poll() is not None:
                        self._restart(name, process)

    def _restart(self, name: str, stopped: subprocess.Popen[bytes]) -> None:
        _kill_group(stopped)
        has_failed = stopped.returncode > 0 and time.monotonic() - self._started[name] < STARTING_SECONDS
        self._failed_starts[name] = self._failed_starts[name] + 1 if has_failed else 0
        if self._failed_starts[name] >= MOST_FAILED_STARTS:
            raise InvalidInput(f"The {name} cannot start, for the reason above.")
        print(f"The {name} stopped; starting it again.", file=sys.stderr, flush=True)
        self._start(name)

    def _start(self, name: str) -> None:
        self._started[name] = time.monotonic()
        self._running[name] = subprocess.Popen(
            self._commands[name],
            cwd=PACKAGES,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            # Out of Ctrl-C's reach: a gunicorn worker deadlocks on that and its master's signal together.
            process_group=0,
            pass_fds=[self._share],
            preexec_fn=_die_with_parent,
        )


def _kill_group(leader: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL)


def _die_with_parent() -> None:
    if sys.platform == "linux":
        set_pdeathsig(signal.SIGTERM)
