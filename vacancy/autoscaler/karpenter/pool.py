"""One Karpenter pool, and what it offers a pod."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vacancy.autoscaler import releases
from vacancy.autoscaler.interface import NODES, GrowthBlock, NodeChanges, NodeGroup, Offer, total_capacity
from vacancy.autoscaler.karpenter.causes import NodeSmallerThanExpected, NoSubnet, PoolAtLimit
from vacancy.autoscaler.karpenter.disruption import Consolidation
from vacancy.autoscaler.karpenter.fixes import pool_fixes
from vacancy.autoscaler.karpenter.instance_types import InstanceType
from vacancy.autoscaler.karpenter.launcher import Launch, Launcher, PodDemand
from vacancy.autoscaler.karpenter.pool_health import Shortfalls, class_of
from vacancy.autoscaler.karpenter.requirements import ANYTHING, plain, required_terms
from vacancy.autoscaler.karpenter.scope import Constraint, PoolScope
from vacancy.autoscaler.karpenter.templates import PoolTemplates
from vacancy.autoscaler.replicas import one_per_node, replicas_per_zone
from vacancy.autoscaler.results import Hold
from vacancy.autoscaler.trial import SHORTAGES
from vacancy.cluster.karpenter import NODEPOOL, NodeClaim, NodePool
from vacancy.cluster.node import INSTANCE_TYPE, ZONE, Node
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, amounts
from vacancy.cluster.selectors import Requirement, equalities
from vacancy.cluster.snapshot import Snapshot
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Mask, some
from vacancy.fit.cluster import Cluster
from vacancy.fixes.fix import Fix
from vacancy.simulate.node_template import NodeTemplate


@dataclass(eq=False, kw_only=True)
class KarpenterPool(NodeGroup):
    source: NodePool
    claims: Sequence[NodeClaim]
    snapshot: Snapshot
    release: releases.Version
    blocks: Sequence[GrowthBlock]
    shortfalls: Shortfalls
    stalled_by: str  # another pool's claim that fails to launch
    make_launcher: Callable[[], Launcher]
    demand: Callable[[Pod, Cluster], PodDemand]

    limit_noun = "limit"
    grows_by_hand = False
    replaces_nodes = True

    def __post_init__(self) -> None:
        self._limits: dict[tuple[str, str], GrowthBlock] = {}
        self._offers: dict[object, Offer] = {}

    @cached_property
    def launcher(self) -> Launcher:
        """Built on demand: sizing every instance type is wasted on a cluster with nothing Pending."""
        return self.make_launcher()

    @cached_property
    def templates(self) -> PoolTemplates:
        return PoolTemplates(self.source, self.members, self.launcher.scope.catalogue)

    @cached_property
    def _consolidation(self) -> Consolidation:
        return Consolidation(self.source, self.members, self.claims, self.snapshot)

    @cached_property
    def _remaining(self) -> Amounts:
        return self.headroom((), {})

    @cached_property
    def _affordable(self) -> Mask:
        return self.launcher.scope.catalogue.under(self._remaining)

    def owns(self, node: Node) -> bool:
        return node.labels.get(NODEPOOL) == self.source.name

    def headroom(self, changes: NodeChanges, limits: Amounts) -> Amounts:
        added, used = total_capacity(each for each in changes if self.owns(each[0])), self.summary.used
        if limits.keys() - used.keys():
            used = dict.fromkeys(limits, 0) | total_capacity((node, 1) for node in self.members) | used
        return {
            name: most - used[name] - added[name] for name, most in (self.summary.limits | limits).items()
        }

    def template(self, instance_type: str = "", zone: str = "") -> NodeTemplate | None:
        wanted = equalities(
            {key: value for key, value in ((INSTANCE_TYPE, instance_type), (ZONE, zone)) if value}
        )
        scope = self.launcher.scope.narrowed(Constraint(wanted))
        if scope.misfits or not (types := scope.types & scope.catalogue.bootable).any():
            return None
        return self.templates.of(self.templates.usual(types), scope)[0]

    def ignores(self, pod: Pod, cluster: Cluster) -> str:
        required = pod.spec.affinity.node_affinity.required
        if required and any(term.match_fields for term in required.node_selector_terms):
            return "Karpenter ignores a pod whose node affinity uses matchFields."
        if required and Requirement(NODEPOOL, "DoesNotExist") in required_terms(pod.spec)[0]:
            return f"The pod opts out of Karpenter, by requiring that {NODEPOOL} does not exist."
        if pod.spec.resource_claims and self.release >= releases.IGNORES_DEVICE_CLAIMS:
            return "Karpenter ignores a pod that claims devices."
        return ""

    def offer(self, pod: Pod, cluster: Cluster) -> Offer:
        demand = self.demand(pod, cluster)
        if self.shortfalls.against(pod, demand.needs):
            return self._offer(self._remaining, pod, cluster, self.launcher.scope)
        key = demand.likeness(self.launcher.reserve)
        if not (offer := self._offers.get(key)):
            offer = self._offer(self._remaining, pod, cluster, self.launcher.scope)
            if SHORTAGES.isdisjoint(each.code for each in offer.misfits):  # those state the pod's own size
                self._offers[key] = offer
        return offer

    def offer_within(
        self, headroom: Amounts, pod: Pod, replicas: int, cluster: Cluster, lost_zones: Collection[str] = ()
    ) -> Offer:
        if not all(pod.spec.tolerates(taint) for taint in self.launcher.spec.taints if taint.blocks):
            return Offer(False)
        elsewhere = (Requirement(ZONE, "NotIn", tuple(sorted(lost_zones))),) if lost_zones else ()
        sharing = 1 if one_per_node(pod) else replicas_per_zone(pod, replicas, len(self.summary.zones))
        return self._offer(
            headroom, pod, cluster, self.launcher.scope.narrowed(Constraint(elsewhere)), sharing
        )

    def _offer(
        self, headroom: Amounts, pod: Pod, cluster: Cluster, scope: PoolScope, sharing: int = 0
    ) -> Offer:
        """With `sharing`, the node is sized for that many replicas."""
        demand, blocks, usable = self.demand(pod, cluster), list(self.blocks), scope.catalogue.everything
        found = self.shortfalls.against(pod, demand.needs)
        if found and isinstance(found.cause, NodeSmallerThanExpected):
            blocks.append(GrowthBlock(found))
            usable = usable > scope.catalogue.alike(found.cause.instance_type, found.cause.resource)
        affordable = self._affordable if headroom is self._remaining else scope.catalogue.under(headroom)
        launch, limited = self.launcher.within_limits(demand, usable, affordable, scope)
        if launch.misfits and (subnet := self._missing_subnet(launch)):
            given = self.launcher.within_limits(demand, usable, affordable, subnet[0])
            if not given[0].misfits:
                (launch, limited), blocks = given, [*blocks, subnet[1]]
        if not some(launch.types):
            return _refusal(launch, (), blocks)
        types = launch.types > affordable if limited else launch.types
        kind = (
            self.templates.sized(types, self.launcher.replicas(demand), sharing, headroom)
            if sharing
            else self.templates.smallest(types)
        )
        templates = self.templates.of(kind, launch.scope)
        if limited and not (launch.misfits or scope.catalogue.complete) and _room_for(demand, headroom):
            note = f"The pool's limit leaves no room for another {kind.name}, but may for a smaller type."
            return Offer(None, templates, blocks, note=note)
        blocks += [self._at_limit(kind, headroom)] if limited else []
        if launch.misfits:
            return _refusal(launch, templates[:1], blocks)
        doubt = launch.scope.fit_doubt
        return Offer(
            None if doubt else True, templates, blocks, note=doubt or self._caveat(templates[0], launch.scope)
        )

    def _missing_subnet(self, launch: Launch) -> tuple[PoolScope, GrowthBlock] | None:
        """The pool as it would be with a subnet in the zone that the pod needs, if it has none there."""
        own, node_class = self.launcher.scope, class_of(self.source, self.snapshot)
        zones = launch.scope.requirements.get(ZONE, ANYTHING).choices
        lacking = zones and own.offered.zones_known and not set(zones) & set(own.offered.values(ZONE))
        if not (lacking and node_class and len(launch.misfits) == 1):
            return None
        subnets = range(min(3, len(node_class.status.subnets)))
        evidence = (observe(node_class, "status.subnets", index, "zone") for index in subnets)
        finding = Finding.of(NoSubnet(node_class.ref, self.name, zones[0]), evidence)
        scope = PoolScope(own.catalogue, own.offered.with_zone(zones[0]), own.requirements)
        return scope, GrowthBlock(finding, "no instance type has the required offering")

    def _caveat(self, template: NodeTemplate, scope: PoolScope) -> str:
        zone = template.node.zone
        if zone and not scope.offered.zones_known and zone not in self._occupied_zones:
            return f"The snapshot does not show that the pool has a subnet in {zone}."
        return self.stalled_by and f"Karpenter launches nothing while {self.stalled_by} has no instance."

    @cached_property
    def _occupied_zones(self) -> set[str]:
        return {node.zone for node in self.members}

    def expected_of(self, claim: NodeClaim) -> list[NodeTemplate]:
        """The node that a claim will become. Until it is launched, it may still land in several zones."""
        rules = (*map(plain, claim.spec.requirements), *equalities(claim.labels))
        scope, status = self.launcher.scope.narrowed(Constraint(rules)), claim.status
        roomy = scope.types
        # The claim's requests already include its DaemonSets'.
        for resource, size in amounts(claim.spec.resources.requests).items():
            roomy = roomy & (scope.catalogue.column("allocatable", resource) >= size)
        if not (roomy.any() and (claim.spec.resources.requests or status.allocatable or roomy.sum() == 1)):
            return []
        kind = self.templates.smallest(roomy)
        return self.templates.of(
            replace(kind, allocatable=amounts(status.allocatable)) if status.allocatable else kind, scope
        )

    def exhausted(self) -> list[Finding]:
        """Limits that leave room for no node at all."""
        return [
            self._limit(name).finding for name in (CPU, MEMORY, NODES) if self._remaining.get(name, 1) <= 0
        ]

    def _at_limit(self, kind: InstanceType, headroom: Amounts) -> GrowthBlock:
        size = kind.capacity | {NODES: 1}
        resource = next(name for name, left in headroom.items() if size.get(name, 0) > left)
        return self._limit(resource, kind if headroom[resource] > 0 else None)

    def _limit(self, resource: str, kind: InstanceType | None = None) -> GrowthBlock:
        key, pool, summary = (resource, kind.name if kind else ""), self.source, self.summary
        if key not in self._limits:
            fields = (("spec.limits", pool.spec.limits), ("status.resources", pool.status.resources))
            evidence = [observe(pool, path, resource) for path, values in fields if resource in values]
            sizes = summary.used.get(resource, 0), summary.limits.get(resource, 0)
            cause = PoolAtLimit(
                pool.ref, resource, *sizes, key[1], kind.capacity.get(resource, 0) if kind else 0
            )
            wording = "all available instance types exceed limits for nodepool"
            self._limits[key] = GrowthBlock(Finding.of(cause, evidence), wording)
        return self._limits[key]

    def fixes(self, changes: NodeChanges, findings: Sequence[Finding]) -> Iterator[Fix]:
        return pool_fixes(self, self.source, self.headroom(changes, {}), findings, self.snapshot)

    def holds(self, cluster: Cluster, node: int) -> Iterator[Hold]:
        return self._consolidation.holds(cluster.nodes.items[node], cluster.pods_on(node))

    def movers(self, cluster: Cluster, node: int) -> list[int]:
        pods = cluster.pods.items
        return [row for row in cluster.rows_on(node) if not (pods[row].daemon or pods[row].terminating)]


def _room_for(demand: PodDemand, headroom: Amounts) -> bool:
    return all(left > demand.needs.get(name, 0) for name, left in headroom.items())


def _refusal(launch: Launch, nearest: Sequence[NodeTemplate], blocks: list[GrowthBlock]) -> Offer:
    sized = nearest and any(each.code in ("pod-too-large", "daemonset-overhead") for each in launch.misfits)
    note = (
        f"No instance type that the pool allows comes closer than {nearest[0].node.instance_type}."
        if sized
        else ""
    )
    return Offer(None if launch.doubt else False, nearest, blocks, launch.misfits, launch.doubt or note)
