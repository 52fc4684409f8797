"""Karpenter's scheduler for one pod and one pool: which instance types it would ask the cloud for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vacancy.autoscaler.causes import GroupReason, NoMatch
from vacancy.autoscaler.karpenter.daemons import DaemonReserve
from vacancy.autoscaler.karpenter.relaxation import Relaxed, readings, volume_constraints
from vacancy.autoscaler.karpenter.requirements import ALIASES, ANYTHING
from vacancy.autoscaler.karpenter.scope import UNKNOWN_ZONES, Constraint, PoolScope
from vacancy.autoscaler.karpenter.topology import DomainRule, PoolDomains, Topology
from vacancy.autoscaler.trial import shortage
from vacancy.cluster.karpenter import NodeClaimSpec
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.cluster.selectors import Requirement
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints, Mask, some
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.ports import host_ports

_TOPOLOGY = {
    "topology-spread": "",
    "pod-affinity": " for pod affinity",
    "pod-anti-affinity": " for pod anti-affinity",
}


class PodDemand:
    """What Karpenter works out once for a pod, whatever the pool."""

    def __init__(
        self, pod: Pod, cluster: Cluster, domains: PoolDomains, *, every_volume_term: bool, preferences: bool
    ) -> None:
        topology = Topology(pod, cluster, domains)
        self.steps = [(step, topology.rules(step)) for step in readings(pod.spec, preferences=preferences)]
        self.volumes = volume_constraints(pod, cluster.volumes, every_term=every_volume_term)
        self.needs = {CPU: 0, MEMORY: 0} | cluster.pods.needs(pod) | {PODS: 1}
        self.ports = host_ports(pod, False)
        self._likeness: dict[DaemonReserve, str] = {}

    def likeness(self, reserve: DaemonReserve) -> str:
        """Equal for pods that a pool with this reserve cannot tell apart."""
        if reserve not in self._likeness:
            self._likeness[reserve] = f"{self._rules} {reserve.size_class(self.needs)}"
        return self._likeness[reserve]

    @cached_property
    def _rules(self) -> str:
        steps = [(step.constraint, step.spec.tolerations, rules) for step, rules in self.steps]
        return repr((steps, self.volumes, self.ports))


class Launch(NamedTuple):
    scope: PoolScope
    types: Mask  # those that would do; with misfits, those that came nearest
    misfits: list[GroupReason]
    doubt: str  # why the misfits are not conclusive


@dataclass(eq=False)
class Launcher:
    spec: NodeClaimSpec
    scope: PoolScope
    reserve: DaemonReserve
    strict_minimums: bool
    _minimums: list[tuple[str, int]] = field(init=False)
    _room_for: dict[object, Mask] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        rules = self.spec.requirements if self.strict_minimums else ()
        keyed = ((ALIASES.get(rule.key, rule.key), rule.min_values) for rule in rules)
        self._minimums = [(key, least) for key, least in keyed if least and self.scope.catalogue.decides(key)]

    def within_limits(
        self, demand: PodDemand, among: Mask, affordable: Mask, scope: PoolScope
    ) -> tuple[Launch, bool]:
        """The launch; or else the one that no limit would bar, and whether a limit bars it too."""
        launch = self.launch(demand, among, scope)
        if not some(scope.types > affordable):
            return launch, False
        exhausted = not some(scope.types & affordable)
        # With fewer types an earlier attempt may fail, and a later one succeed.
        if not exhausted and (not launch.misfits or len(demand.steps) > 2):
            within = self.launch(demand, among & affordable, scope)
            if not within.misfits:
                return within, False
        return launch, some(launch.types > affordable) and (exhausted or not launch.misfits)

    def launch(self, demand: PodDemand, among: Mask, scope: PoolScope) -> Launch:
        """The first attempt that succeeds, or else the most relaxed."""
        soft_taints = any(not taint.blocks for taint in self.spec.taints)
        for step, rules in demand.steps[: None if soft_taints else -1]:
            for volumes in demand.volumes:
                launch = self._attempt(demand, step, rules, volumes, among, scope)
                if not launch.misfits:
                    return self._with_image(launch)
        return launch

    def _attempt(
        self,
        demand: PodDemand,
        step: Relaxed,
        rules: Sequence[DomainRule],
        volumes: Sequence[Constraint],
        among: Mask,
        scope: PoolScope,
    ) -> Launch:
        refusals = list(self._taints(step))
        for constraint in (step.constraint, *volumes):
            scope = scope.narrowed(constraint)
        scope, unmet = _within_topology(scope, rules)
        types = among & (scope.types if some(scope.types) else self.scope.types)
        for port, daemon, taken in self.reserve.clashes(demand.ports):
            if (types > taken).any():
                types = types > taken
            else:
                summary = f"Karpenter keeps host port {port} for DaemonSet {daemon.key}."
                refusals.append(GroupReason("host-port", summary, "checking host port usage"))
        any_fits = some(roomy := types & self._roomy(demand))
        sizes = list(self._too_few(roomy) if any_fits else self._too_small(demand, types))
        misfits = [*refusals, *scope.misfits, *unmet, *sizes]
        guessed = bool(unmet) and not scope.offered.zones_known
        certain = not misfits or refusals or scope.certain or (unmet and not guessed)
        doubt = "" if certain else scope.misfit_doubt or scope.offering_doubt or UNKNOWN_ZONES * guessed
        return Launch(scope, roomy if any_fits else self._nearest(demand, types), misfits, doubt)

    def _roomy(self, demand: PodDemand) -> Mask:
        key = tuple(demand.needs.items())
        if key not in self._room_for:
            self._room_for[key] = np.logical_and.reduce([self.reserve.room(k) >= size for k, size in key])
        return self._room_for[key]

    def _taints(self, step: Relaxed) -> Iterator[GroupReason]:
        for taint in (each for each in self.spec.taints if not step.tolerates(each)):
            summary = f"The node has the taint {taint}, which the pod does not tolerate."
            yield GroupReason("untolerated-taint", summary, f"did not tolerate {taint}")

    def _nearest(self, demand: PodDemand, among: Mask) -> Mask:
        """The type that meets the greatest share of the pod's needs."""
        shares = sum(
            np.minimum(self.reserve.room(name) / size, 1) for name, size in demand.needs.items() if size
        )
        return (
            among & (np.arange(len(among)) == np.where(among, shares, -np.inf).argmax())
            if among.any()
            else among
        )

    def _too_small(self, demand: PodDemand, among: Mask) -> Iterator[GroupReason]:
        if not among.any():
            if not self.scope.misfits:
                yield GroupReason(NoMatch.code, "No instance type is left.", "no instance type")
            return
        row = int(self._nearest(demand, among).argmax())
        for resource, size in demand.needs.items():
            whole = int(self.scope.catalogue.column("allocatable", resource)[row])
            if (free := int(self.reserve.room(resource)[row])) < size:
                yield shortage(resource, size, whole, free, "no instance type has enough resources")

    def _too_few(self, types: Mask) -> Iterator[GroupReason]:
        for key, least in self._minimums:
            if (found := len(self.scope.catalogue.values(key, types))) < least:
                summary = f"The pool wants {least} choices of {key}; the pod leaves {found}."
                yield GroupReason(NoMatch.code, summary, "minValues requirement is not met")

    def _with_image(self, launch: Launch) -> Launch:
        """This fails at the cloud, when it is too late to relax anything."""
        if (types := launch.types & self.scope.catalogue.bootable).any():
            return launch._replace(types=types)
        summary = "The node class has no image for any instance type that would do."
        return launch._replace(misfits=[GroupReason(NoMatch.code, summary, "no instance types satisfy amis")])

    def replicas(self, demand: PodDemand) -> Ints:
        """How many of the pod each type holds."""
        return np.asarray(
            np.min([self.reserve.room(k) // size for k, size in demand.needs.items() if size], axis=0)
        )


def _within_topology(scope: PoolScope, rules: Sequence[DomainRule]) -> tuple[PoolScope, list[GroupReason]]:
    """Each rule chooses without regard to the others, or to where the node class has subnets."""
    possible, unmet = scope.requirements, []
    for rule in rules:
        if domains := rule.choose(possible.get(rule.key, ANYTHING)):
            wanted = (Requirement(rule.key, "In", tuple(sorted(domains))),)
            scope = scope.narrowed(Constraint(wanted, rule.code, rule.source))
        elif domains is not None:
            elsewhere = listed(sorted(rule.choose(ANYTHING) or ()), 4, "or")
            allows = (
                f"needs {elsewhere}, which the pool cannot give it" if elsewhere else f"allows no {rule.key}"
            )
            summary = f"{rule.source} {'needs a node that exists' if rule.key == HOSTNAME else allows}."
            unmet.append(
                GroupReason(rule.code, summary, f"unsatisfiable topology constraint{_TOPOLOGY[rule.code]}")
            )
    return scope, unmet
