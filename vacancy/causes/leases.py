"""Signs that a part of the control plane has stopped: its Lease, and its pods where they can be seen."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from vacancy.causes.state import ClusterState
from vacancy.cluster.autoscaling import Lease
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import LabelSelector
from vacancy.cluster.voice import Voice

SYSTEM = "kube-system"
# A leader renews every two seconds; the rest allows for a slow collection.
_STALE = timedelta(minutes=5)
_ELECTED = ("kube-scheduler", "kube-controller-manager")


@dataclass(frozen=True)
class Lapse:
    renewed: datetime | None  # its Lease, if that is stale
    leaseless: bool  # it has none, where its peer has one
    pod: str  # one of its own, if none is ready

    def words(self, voice: Voice) -> str:
        at = self.renewed and self.renewed.astimezone(UTC)
        signs = [f"its Lease was last renewed at {at:%Y-%m-%d %H:%M} UTC"] if at else []
        signs += [f"it {voice.pick('holds', 'held')} no Lease"] * self.leaseless
        signs += [f"its pod {self.pod} {voice.be()} not ready"] * bool(self.pod)
        return ", and ".join(signs)


def fresh(lease: Lease, state: ClusterState) -> bool:
    return bool(lease.spec.renew_time) and not state.older_than(lease.spec.renew_time, _STALE)


def lapse_of(component: str, state: ClusterState) -> tuple[Lapse | None, list[Evidence]]:
    return state.cluster.remember(("lapse", component), lambda: _lapse(component, state))


def _lapse(component: str, state: ClusterState) -> tuple[Lapse | None, list[Evidence]]:
    lease = state.snapshot.get(Lease, component, SYSTEM)
    if lease and fresh(lease, state):
        return None, []
    renewed = lease.spec.renew_time if lease else None
    # A control plane that elects no leaders, such as a single server's, has neither Lease.
    peers = any(state.snapshot.get(Lease, name, SYSTEM) for name in _ELECTED)
    leaseless = not lease and peers and state.snapshot.knows(Lease, SYSTEM)
    pods = state.selected(LabelSelector({"component": component}), SYSTEM)
    down = [] if any(pod.ready for pod in pods) else pods[:1]
    evidence = [observe(lease, "spec.renewTime")] if lease and renewed else []
    absent = derived(ObjectRef.of("Lease", component, SYSTEM), "", "not found", "inferred", verb="get")
    evidence += [absent] * leaseless + [
        derived(p.ref, "Ready condition", "not true", "inferred") for p in down
    ]
    return Lapse(renewed, leaseless, down[0].name if down else "") if evidence else None, evidence
