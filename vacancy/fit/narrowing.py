"""PreFilters that limit a pod to nodes by name, before any Filter runs."""

from dataclasses import dataclass
from functools import reduce
from operator import and_

from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.pod import PodSpec
from vacancy.cluster.selectors import terms_of
from vacancy.cluster.wording import listed
from vacancy.fit.attempt import Attempt
from vacancy.fit.rejection import Rejection


@dataclass(eq=False)
class NotNamed(Rejection):
    """Nodes left out because a local volume's hostname label is not their name."""

    names: frozenset[str]

    code = "volume-zone"
    reason = ""
    label = "Volume is on another node"
    depends_on_pods = False

    def explain(self, node: int) -> str:
        return f"the pod's local volumes limit it to {listed(sorted(self.names)) or 'no node'}"


@dataclass
class Narrowing:
    by_affinity: frozenset[str] | None
    by_volumes: frozenset[str] | None

    @staticmethod
    def of(attempt: Attempt) -> "Narrowing":
        return Narrowing(_named_by_affinity(attempt.pod.spec), _named_by_volumes(attempt))

    @property
    def names(self) -> frozenset[str] | None:
        if self.by_affinity is None or self.by_volumes is None:
            return self.by_volumes if self.by_affinity is None else self.by_affinity
        return self.by_affinity & self.by_volumes

    @property
    def conflict(self) -> str | None:
        """The refusal when the volumes leave no node."""
        if self.by_volumes is None or self.names:
            return None
        if self.by_affinity is None:
            return "node(s) didn't satisfy plugin VolumeBinding"
        return "node(s) didn't satisfy plugin(s) [NodeAffinity VolumeBinding] simultaneously"


def _named_by_affinity(spec: PodSpec) -> frozenset[str] | None:
    required = spec.affinity.node_affinity.required
    if required is None or not required.node_selector_terms:
        return None
    names: frozenset[str] = frozenset()
    for term in required.node_selector_terms:
        sets = [
            frozenset(f.values) for f in term.match_fields if (f.key, f.operator) == ("metadata.name", "In")
        ]
        if not sets:
            return None
        names |= reduce(and_, sets)
    return names


def _named_by_volumes(attempt: Attempt) -> frozenset[str] | None:
    volumes = attempt.cluster.volumes
    if not (attempt.cluster.release.local_volumes_narrow and attempt.has_volumes):
        return None
    bound = [
        volumes.volume(claim.spec.volume_name) for claim in volumes.claims_of(attempt.pod) if claim.bound
    ]
    hosts = []
    for volume in bound:
        if volume is None:
            return None
        names: frozenset[str] = frozenset()
        for term in terms_of(volume.spec.node_affinity.required):
            sets = [
                frozenset(e.values) for e in term.match_expressions if (e.key, e.operator) == (HOSTNAME, "In")
            ]
            names |= reduce(and_, sets) if sets else frozenset()
        if names:
            hosts.append(names)
    return reduce(and_, hosts) if hosts else None
