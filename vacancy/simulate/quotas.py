"""ResourceQuota admission, as pods come and go."""

from collections import Counter, defaultdict
from typing import NamedTuple

from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import ResourceQuota, ScopeRequirement
from vacancy.cluster.quantity import (
    CPU,
    MEMORY,
    PODS,
    STORAGE,
    Amounts,
    ResourceList,
    amount,
    amounts,
    canonical,
)
from vacancy.cluster.selectors import Requirement
from vacancy.cluster.snapshot import Snapshot
from vacancy.simulate.admission import pod_resources


class Excess(NamedTuple):
    quota: ResourceQuota
    entry: str  # such as "requests.cpu"
    needed: int | None  # None if the pod fails to state an amount that the quota insists on

    def __str__(self) -> str:
        if self.needed is None:
            return f"ResourceQuota {self.quota.key} needs every container to state {self.entry}"
        needed = canonical(resource_of(self.entry), self.needed)
        return f"ResourceQuota {self.quota.key} would have to allow {needed} {self.entry}"


def resource_of(entry: str) -> str:
    return entry.removeprefix("requests.").removeprefix("limits.")


class Quotas:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.raised: defaultdict[str, ResourceList] = defaultdict(dict)
        self.peaks: defaultdict[str, Counter[str]] = defaultdict(Counter)  # the most ever added to `used`
        self._added: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def excesses(self, pod: Pod) -> list[Excess]:
        found = []
        for quota in self._covering(pod):
            charged = charges(pod.spec)
            for entry, hard in (quota.spec.hard | self.raised[quota.key]).items():
                used = (
                    amount(resource_of(entry), quota.status.used.get(entry, 0))
                    + self._added[quota.key][entry]
                )
                if unstated(pod.spec, entry):
                    found.append(Excess(quota, entry, None))
                elif charged.get(entry) and used + charged[entry] > amount(resource_of(entry), hard):
                    found.append(Excess(quota, entry, used + charged[entry]))
        return found

    def charge(self, pod: Pod) -> None:
        for quota in self._covering(pod):
            self._added[quota.key].update(charges(pod.spec))
            self.peaks[quota.key] |= self._added[quota.key]

    def refund(self, pod: Pod) -> None:
        for quota in self._covering(pod):
            self._added[quota.key].subtract(charges(pod.spec))

    def _covering(self, pod: Pod) -> list[ResourceQuota]:
        return [
            quota for quota in self._snapshot.within(ResourceQuota, pod.namespace) if covers(quota, pod.spec)
        ]


def covers(quota: ResourceQuota, spec: PodSpec) -> bool:
    named = tuple(ScopeRequirement(name, "Exists") for name in quota.spec.scopes)
    return all(_in_scope(spec, scope) for scope in named + quota.spec.scope_selector.match_expressions)


def charges(spec: PodSpec) -> Amounts:
    """What one pod adds to each entry that a quota can have."""
    own = pod_resources(spec)
    requests, limits = amounts(own.requests), amounts(own.limits)
    bare = {name: n for name, n in requests.items() if name in (CPU, MEMORY, STORAGE) or "hugepages-" in name}
    prefixed = {f"requests.{name}": value for name, value in requests.items()}
    return {PODS: 1, "count/pods": 1} | bare | prefixed | {f"limits.{name}": n for name, n in limits.items()}


def unstated(spec: PodSpec, entry: str) -> bool:
    resource = resource_of(entry)
    return (
        resource in (CPU, MEMORY)
        and spec.resources is None
        and any(
            resource
            not in (each.resources.limits if entry.startswith("limits.") else each.resources.requests)
            for each in spec.all_containers
        )
    )


def _in_scope(spec: PodSpec, scope: ScopeRequirement) -> bool:
    match scope.scope_name:
        case "Terminating" | "NotTerminating":
            return (spec.active_deadline_seconds is not None) == (scope.scope_name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return {CPU, MEMORY}.isdisjoint(charges(spec)) == (scope.scope_name == "BestEffort")
        case "PriorityClass":
            return Requirement("", scope.operator, scope.values).accepts(spec.priority_class_name or None)
        case "CrossNamespacePodAffinity":
            terms = spec.affinity.pod_affinity.required + spec.affinity.pod_anti_affinity.required
            return any(term.namespaces or term.namespace_selector for term in terms)
    return False
