"""Captures on a schedule and when pods go missing, and delivers through a spool."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import msgspec

from apps.capture.api import Api, Refused
from apps.capture.kubeconfig import CaptureFailed
from apps.capture.live import TIMEOUT_SECONDS, capture_from
from apps.capture.push import Rejected, Server, Undelivered
from apps.capture.spool import Spool
from apps.capture.triggers import Triggers
from apps.capture.usage import UsageHistory
from vacancy.cluster.events import Event as KubernetesEvent
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.intake import stored
from vacancy.intake.objects import Malformed

POLL_SECONDS = 5.0
RESEND_SECONDS = 15.0
# Events have no cache in the API server, so they are asked for less often.
EVENTS_SECONDS = 30.0
_FAILED_CREATES = {"fieldSelector": "reason=FailedCreate"}
# A controller that is refused backs off for up to 1,000 s between tries.
_STILL_FAILING = timedelta(minutes=20)
# Version 0 is served from the API server's cache, which is indexed by node, so etcd is not read.
_UNPLACED = {"fieldSelector": "spec.nodeName=,status.phase=Pending", "resourceVersion": "0", "limit": "0"}

log = logging.getLogger("vacancy.agent")


class Agent:
    def __init__(
        self,
        api: Api,
        spool: Spool,
        every: float,
        timeout: float = TIMEOUT_SECONDS,
        history: UsageHistory | None = None,
    ) -> None:
        self._api, self._spool, self._timeout, self._history = api, spool, timeout, history
        self._triggers = Triggers(every)
        self._pause = self._interval = min(POLL_SECONDS, every)
        self._uncreated: dict[str, datetime] = {}
        self._events_due = 0.0
        self._stopped, self._spooled = Event(), Event()

    def run(self, server: Server | None) -> None:
        """Until stopped. Delivery has its own thread, so that a server outage delays no capture."""
        if server:
            Thread(target=self._keep_delivering, args=(server,), daemon=True).start()
        while not self._stopped.is_set():
            self._poll()
            if reason := self._triggers.reason(time.monotonic()):
                self._capture(reason)
            self._stopped.wait(self._pause)

    def stop(self) -> None:
        self._stopped.set()
        self._spooled.set()

    def _poll(self) -> None:
        started = time.monotonic()
        self._api.allow(30)
        try:
            unplaced = self._api.list(KINDS["Pod"], **_UNPLACED)
            if started >= self._events_due:
                self._events_due = started + EVENTS_SECONDS
                with suppress(Refused):  # a role without events still gets the other trigger
                    self._uncreated = _uncreated(self._api.list(KINDS["Event"], **_FAILED_CREATES))
            self._observe(unplaced)
        except (CaptureFailed, Malformed, msgspec.DecodeError) as error:
            log.warning("Cannot list unplaced pods. %s", error)
            self._pause = min(2 * self._pause, 60)
        else:
            self._pause = max(self._interval, min(4 * (time.monotonic() - started), 60))

    def _observe(self, pods: Iterable[Resource]) -> None:
        now = datetime.now(UTC)
        ages = {key: (now - since).total_seconds() for key, since in self._uncreated.items()}
        for pod in pods:
            record = pod.unscheduled if isinstance(pod, Pod) and pod.unplaced else None
            if record and record.reason == "Unschedulable":
                ages[pod.metadata.uid] = (now - (record.last_transition_time or now)).total_seconds()
        self._triggers.observe(ages, time.monotonic())

    def _capture(self, reason: str) -> None:
        started = time.monotonic()
        try:
            snapshot = capture_from(self._api, timeout=self._timeout)
            finished = time.monotonic()  # what follows costs the API server nothing, so it earns no rest
            self._keep(snapshot)
        except (CaptureFailed, OSError) as error:
            log.warning("The capture failed. %s", error)
            self._triggers.failed(started, time.monotonic())
            return
        self._uncreated = _uncreated(snapshot.all(KubernetesEvent))
        self._observe(snapshot.all(Pod))
        self._triggers.captured(started, finished)
        log.info("Captured in %.1f s: %s.", finished - started, reason)

    def _keep(self, snapshot: Snapshot) -> None:
        if self._history:
            self._history.add_to(snapshot)
        for path in self._spool.add(snapshot.captured_at or datetime.now(UTC), stored.dump(snapshot)):
            log.warning("The spool is full: dropped %s.", path.name)
        self._spooled.set()

    def _keep_delivering(self, server: Server) -> None:
        while not self._stopped.is_set():
            self._spooled.clear()
            try:
                deliver(self._spool, server)
            except (Undelivered, OSError) as error:
                log.warning("%s. Snapshots stay in the spool.", str(error).rstrip("."))
            self._spooled.wait(RESEND_SECONDS)


def _uncreated(events: Iterable[Resource]) -> dict[str, datetime]:
    """Each controller that is failing to create pods, and since when."""
    now = datetime.now(UTC)
    return {
        event.about: event.first_timestamp or event.last_seen
        for event in events
        if isinstance(event, KubernetesEvent) and event.reason == "FailedCreate"
        if event.last_seen and now - event.last_seen < _STILL_FAILING
    }


def deliver(spool: Spool, server: Server) -> None:
    """Oldest first, and deleted only once the server has answered."""
    for path in spool.files():
        try:
            log.info("Sent %s: %s", path.name, server.push(path.read_bytes()))
        except Rejected as error:
            log.error("Dropped %s. %s", path.name, error)
        path.unlink(missing_ok=True)
