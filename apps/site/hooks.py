"""What the other apps add to an analysis, and to the demo."""

from collections.abc import Callable, Mapping

from apps.clusters.models import Snapshot
from apps.history import alerts, recording, rightsizing
from apps.history.demo import generate_history
from apps.incidents.opening import digest_result, follow_up
from apps.postmortems.demo import finish_incident
from apps.postmortems.tracking import verify_actions
from apps.snapshots.stored import wells_results
from apps.teams.models import Team, User
from vacancy.review.analysis import Analysis

# Worked out before the report is published, and read back with `snapshot.result(name, Type)`.
RESULTS: list[Callable[[Snapshot, Analysis], Mapping[str, object]]] = [
    wells_results,
    digest_result,
    recording.measure,
]

# Run in the transaction that publishes the report, and again whenever it is recomputed.
FOLLOW_UPS: list[Callable[[Snapshot, Analysis], None]] = [
    follow_up,
    verify_actions,
    recording.record,
    alerts.watch_snapshot,
    rightsizing.sample_when_due,
]

# Run once the demo's snapshots are analysed. The last path returned is where the demo opens.
DEMO_STEPS: list[Callable[[Team, User], str | None]] = [generate_history, finish_incident]
