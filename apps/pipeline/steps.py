"""What the other apps add to an analysis."""

from collections.abc import Callable, Mapping

from apps.clusters.models import Snapshot
from apps.history import recording
from apps.incidents.opening import follow_up, incident_results
from apps.notifications.snapshots import watch_snapshot
from apps.postmortems.tracking import verify_actions
from apps.rightsizing.planning import sample_when_due
from apps.snapshots.stored import wells_results
from vacancy.review.analysis import Analysis

# Worked out before the report is published, and read back with `snapshot.result(name, Type)`.
RESULTS: list[Callable[[Snapshot, Analysis], Mapping[str, object]]] = [
    wells_results,
    incident_results,
    recording.measure,
]

# Run in the transaction that publishes the report, and again whenever it is recomputed.
FOLLOW_UPS: list[Callable[[Snapshot, Analysis], None]] = [
    follow_up,
    verify_actions,
    recording.record,
    watch_snapshot,
    sample_when_due,
]
