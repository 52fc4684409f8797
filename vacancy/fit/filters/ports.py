"""NodePorts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from vacancy.cluster.pod import Pod
from vacancy.fit.arrays import Ints
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.cluster import Cluster
from vacancy.fit.holders import Holders
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Shift

ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes(self, other: "HostPort") -> bool:
        addresses = {self.address, other.address}
        return self[:2] == other[:2] and (len(addresses) == 1 or ANY_ADDRESS in addresses)

    def __str__(self) -> str:
        return f"{'' if self.address == ANY_ADDRESS else self.address + ':'}{self.number}/{self.protocol}"


@dataclass(eq=False)
class PortConflict(Rejection):
    port: HostPort
    holders: Holders

    code = "host-port"
    reason = "node(s) didn't have free ports for the requested pod ports"
    resolvable = True

    @property
    def label(self) -> str:
        return f"Host port {self.port} taken"

    def explain(self, node: int) -> str:
        return f"host port {self.port} is held by {self.holders.on(node)}"

    def variants(self) -> Ints:
        return self.holders.identities


def host_ports(pod: Pod, sidecars: bool) -> Sequence[HostPort]:
    spec = pod.spec
    containers = spec.containers
    if sidecars and spec.init_containers:
        containers += tuple(container for container in spec.init_containers if container.sidecar)
    return [
        HostPort(number, port.protocol or "TCP", port.host_ip or ANY_ADDRESS)
        for container in containers
        for port in container.ports
        if (number := port.host_port or (port.container_port if spec.host_network else 0)) > 0
    ]


def node_ports(attempt: Attempt) -> Filter | None:
    cluster = attempt.cluster
    wanted = host_ports(attempt.pod, cluster.release.sidecars_hold_ports)
    return partial(_conflicts, _clashing(wanted, cluster)) if wanted else None


def _clashing(wanted: Sequence[HostPort], cluster: Cluster) -> list[tuple[HostPort, Holders]]:
    used = cluster.pods.index("ports", partial(host_ports, sidecars=cluster.release.sidecars_hold_ports))
    return [(port, Holders(cluster, rows)) for port, rows in used().items() if any(map(port.clashes, wanted))]


def _conflicts(clashing: list[tuple[HostPort, Holders]], shift: Shift) -> Iterator[PortConflict]:
    for port, holders in clashing:
        added, removed = shift.moved(holders.meter)
        # Upstream keeps used ports in a set, so removing one holder frees a port that another still has.
        yield PortConflict((holders.per_node > 0) & (removed == 0) | (added > 0), port, holders)


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    return Dependence.SAME_NODE if host_ports(pod, cluster.release.sidecars_hold_ports) else Dependence.NONE


NODE_PORTS = Plugin(node_ports, _dependence)
