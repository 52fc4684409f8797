"""The fix for a replica count that no cluster could run."""

from vacancy.causes.families.replica_count import ReplicaTypo
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import Workload
from vacancy.fixes.fix import Fix
from vacancy.fixes.managers import hpa_of
from vacancy.fixes.patch import with_changes
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for
from vacancy.simulate.changes import SetReplicas


@fix_for(ReplicaTypo)
def scale_back(cause: ReplicaTypo, search: ProblemSearch) -> Fix | None:
    snapshot = search.context.cluster.snapshot
    if not isinstance(workload := snapshot.find(cause.subject), Workload):
        return None
    ready, hpa = workload.status.ready_replicas or 1, hpa_of(cause.subject, snapshot)
    fix = Fix(
        kind="scale-back",
        aim="restore",
        rank=1,
        summary=f"Scale {workload.name} back to {count(ready, 'replica')}",
        changes=[SetReplicas(cause.subject, ready)],
        unsimulated=[f"HPA {hpa.name} sets the count, so check its bounds too."] if hpa else [],
        risk="This keeps the pods that are ready. The snapshot does not show the count that was meant.",
    )
    return with_changes(fix, workload, snapshot)
