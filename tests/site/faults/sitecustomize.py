"""On a worker's PYTHONPATH, this lets a snapshot's label break its analysis halfway."""

import os
import signal
import time
from pathlib import Path

from celery.signals import worker_init


def misbehave(snapshot, analysis):
    """`held` and `poison` apply while a file of that name, and the snapshot's label, say so."""
    switch = Path(os.environ["FAULTS"], snapshot.label or "none")
    if snapshot.label.startswith("held") and switch.exists():
        switch.with_suffix(".reached").touch()
        while switch.exists():
            time.sleep(0.05)
    elif snapshot.label == "poison" and switch.exists():
        os.kill(os.getpid(), signal.SIGKILL)
    elif snapshot.label == "greedy":
        bytearray(64 * 2**30)
    return {}


@worker_init.connect
def install(**_):
    from apps.pipeline import steps

    steps.RESULTS.append(misbehave)
