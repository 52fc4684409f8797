"""The room that Karpenter sets aside on a pool's new nodes for DaemonSets."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from vacancy.autoscaler import releases
from vacancy.autoscaler.karpenter.requirements import required_terms
from vacancy.autoscaler.karpenter.scope import Constraint, PoolScope
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts
from vacancy.cluster.selectors import Taint
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.ports import HostPort, host_ports
from vacancy.simulate.nodes import daemons


class DaemonReserve:
    def __init__(
        self,
        pool: PoolScope,
        taints: Sequence[Taint],
        members: Sequence[Node],
        cluster: Cluster,
        release: releases.Version,
    ) -> None:
        self._pool, self._release, names = pool, release, {node.name for node in members}
        self._reserved = [
            (pod, cluster.pods.needs(pod) | {PODS: 1}, types)
            for pod, seen_on in daemons(cluster)
            # One that is known only by its pods has lost its affinity, so where it runs must tell.
            if pod.metadata.annotations.mirror is None and (seen_on is None or not names or names & seen_on)
            if all(pod.spec.tolerates(taint) for taint in taints if taint.blocks)
            if (types := self._types(pod)).any()
        ]
        self._rooms: dict[str, Ints] = {}
        self._steps: dict[str, list[int]] = {}

    @property
    def identity(self) -> Hashable:
        """Equal where pools could share one."""
        return (
            self._pool.catalogue,
            self._release,
            *((id(pod), types.tobytes()) for pod, _, types in self._reserved),
        )

    def _types(self, pod: Pod) -> Mask:
        scopes = [self._pool.narrowed(Constraint(term)) for term in required_terms(pod.spec)]
        if self._release < releases.RESERVES_DAEMONS_BY_TYPE:
            return self._pool.catalogue.everything & any(not scope.conflicts for scope in scopes)
        masks = [scope.types & (not scope.conflicts and bool(scope.offerings)) for scope in scopes]
        return np.asarray(np.any(masks, axis=0))

    def room(self, resource: str) -> Ints:
        """What each instance type has left."""
        if resource not in self._rooms:
            taken = sum(needs.get(resource, 0) * types for _, needs, types in self._reserved)
            self._rooms[resource] = self._pool.catalogue.column("allocatable", resource) - taken
        return self._rooms[resource]

    def size_class(self, needs: Amounts) -> tuple[tuple[str, int], ...]:
        """Equal for needs that the same types have room for."""
        for resource in needs.keys() - self._steps.keys():
            self._steps[resource] = sorted(set(self.room(resource).tolist()))
        return tuple(
            [(resource, bisect_left(self._steps[resource], size)) for resource, size in needs.items()]
        )

    def clashes(self, ports: Sequence[HostPort]) -> Iterator[tuple[HostPort, Pod, Mask]]:
        """Each port that a DaemonSet has taken, on which types."""
        for pod, _, types in (
            self._reserved if ports and self._release >= releases.RESERVES_DAEMON_PORTS else ()
        ):
            yield from (
                (port, pod, types) for port in host_ports(pod, False) if any(map(port.clashes, ports))
            )
