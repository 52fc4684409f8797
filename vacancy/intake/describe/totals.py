"""Makes described pods add up to what their node's description says is allocated."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, amounts, canonical
from vacancy.cluster.requests import pod_requests
from vacancy.intake.findings import NonTerminatedPods


def reconciled(
    described: Sequence[Pod], tables: Sequence[NonTerminatedPods], real: Sequence[Pod]
) -> list[Pod]:
    """Described pods, and the pods that only a node's table names."""
    pods = {pod.key: pod for pod in described}
    known = {pod.key for pod in real}
    real_on: defaultdict[str, list[Pod]] = defaultdict(list)
    for pod in real:
        if not pod.finished:
            real_on[pod.spec.node_name].append(pod)
    for table in tables:
        held = [_as_tabled(pods.get(row.key), row) for row in table.rows if row.key not in known]
        pods |= {pod.key: pod for pod in _with_remainder(held, real_on[table.node], table.allocated)}
    return list(pods.values())


def _as_tabled(pod: Pod | None, row: Pod) -> Pod:
    """The table counts sidecars and overhead, which a pod's own description does not show."""
    if pod is None or pod.spec.node_name != row.spec.node_name:
        return row
    return _raised(pod, Counter(pod_requests(row)) - Counter(pod_requests(pod)))


def _with_remainder(held: list[Pod], real: list[Pod], allocated: Amounts) -> list[Pod]:
    """GPUs and storage appear only in the node's total, so its largest pod carries what is unclaimed."""
    if not held:
        return held
    claimed = sum((Counter(pod_requests(pod)) for pod in held + real), Counter[str]())
    remainder = {name: n for name, n in (Counter(allocated) - claimed).items() if name not in (CPU, MEMORY)}
    largest = max(held, key=lambda pod: pod_requests(pod).get(CPU, 0))
    return [_raised(pod, remainder) if pod is largest else pod for pod in held]


def _raised(pod: Pod, extra: Amounts) -> Pod:
    if not extra:
        return pod
    overhead = Counter(amounts(pod.spec.overhead or {})) + Counter(extra)
    quantities = {name: canonical(name, value) for name, value in overhead.items()}
    return replace(pod, spec=replace(pod.spec, overhead={**quantities}))
