"""Karpenter's pools, read from a snapshot."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from vacancy.autoscaler import releases
from vacancy.autoscaler.causes import NodesComing
from vacancy.autoscaler.controller.flags import Flags
from vacancy.autoscaler.controller.presence import Presence
from vacancy.autoscaler.interface import UpcomingNodes, distinct, total_capacity
from vacancy.autoscaler.karpenter import pool_health
from vacancy.autoscaler.karpenter.catalogue import Catalogue
from vacancy.autoscaler.karpenter.causes import limit_words
from vacancy.autoscaler.karpenter.clouds import AUTO_MODE, cloud_of
from vacancy.autoscaler.karpenter.daemons import DaemonReserve
from vacancy.autoscaler.karpenter.instance_types import NodeSizing
from vacancy.autoscaler.karpenter.launcher import Launcher, PodDemand
from vacancy.autoscaler.karpenter.offerings import OFFERING_KEYS, Geography, Offerings
from vacancy.autoscaler.karpenter.pool import KarpenterPool
from vacancy.autoscaler.karpenter.requirements import ANYTHING, NO_ZONE, Requirements, plain, requirements_of
from vacancy.autoscaler.karpenter.scope import PoolScope
from vacancy.autoscaler.karpenter.templates import LIFECYCLE_LABELS
from vacancy.autoscaler.results import Controller, Group
from vacancy.cluster.karpenter import NODEPOOL, Kubelet, NodeClaim, NodeClassSpec, NodePool
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import MEMORY, amount, amounts, figure
from vacancy.cluster.selectors import Taint, equalities
from vacancy.cluster.wording import count
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster


class PoolReader:
    def __init__(
        self, presence: Presence, cluster: Cluster, controller_of: Callable[[NodePool], Controller]
    ) -> None:
        self.events, self.cluster, self.snapshot = presence.events, cluster, cluster.snapshot
        variables = presence.installation.container.environment if presence.installation else {}
        self.settings = Flags(f"{name}={value}" for name, value in variables.items())
        self.members: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self.snapshot.all(Node):
            self.members[node.labels.get(NODEPOOL, "")].append(node)
        self.claims: defaultdict[str, list[NodeClaim]] = defaultdict(list)
        for claim in self.snapshot.all(NodeClaim):
            self.claims[claim.labels.get(NODEPOOL) or claim.name.rpartition("-")[0]].append(claim)
        unlaunched = (claim for claim in self.snapshot.all(NodeClaim) if not claim.status.holds("Launched"))
        self.stalling = next((c.name for c in unlaunched if pool_health.failed_step(c, self.snapshot)), "")
        self.shortages = self.events.current("InsufficientCapacityError")
        self.geography = Geography(self.snapshot)
        self._catalogues: dict[bytes, Catalogue] = {}
        self._reserves: dict[Hashable, DaemonReserve] = {}
        self._domains: dict[tuple[str, str], list[tuple[Sequence[Taint], set[str]]]] = {}
        # The order in which Karpenter tries them.
        ordered = sorted(self.snapshot.all(NodePool), key=lambda p: (p.spec.weight, p.name), reverse=True)
        self.pools = [self._pool(source, controller_of(source)) for source in ordered]

    def _pool(self, source: NodePool, controller: Controller) -> KarpenterPool:
        members, claims = self.members[source.name], self.claims[source.name]
        release = releases.version(controller.version) or releases.NEWEST
        requirements = _requirements(source, release)
        offerings = self.geography.offerings(pool_health.class_of(source, self.snapshot), requirements)
        blocks = list(pool_health.unusable(source, self.snapshot))
        failure = pool_health.launch_failure(source, requirements, claims, self.shortages, self.snapshot)
        blocks += [failure] if failure and not controller.down else []
        pool = KarpenterPool(
            ref=source.ref,
            summary=self._summary(
                source, controller, distinct(o.get(ZONE, "") for o in offerings.meeting(requirements))
            ),
            members=members,
            source=source,
            claims=claims,
            snapshot=self.snapshot,
            release=release,
            blocks=blocks,
            shortfalls=pool_health.Shortfalls(source, claims, self.events, self.snapshot),
            stalled_by="" if failure else self.stalling,
            make_launcher=partial(self._launcher, source, requirements, offerings, release),
            demand=partial(self._demand, controller.name, release),
        )
        pool.upcoming = [] if controller.down else list(self._upcoming(pool, claims))
        pool.summary.findings = [*(block.finding for block in blocks), *pool.exhausted()]
        pool.summary.arriving = len(pool.upcoming)
        return pool

    def _summary(self, source: NodePool, controller: Controller, zones: list[str]) -> Group:
        members, limits, used = (
            self.members[source.name],
            amounts(source.spec.limits),
            amounts(source.status.resources),
        )
        if missing := limits.keys() - used.keys():
            total = total_capacity((node, 1) for node in members)
            used |= {name: total[name] for name in missing}
        bounds = [f"{figure(name, used[name])} of {limit_words(name, most)}" for name, most in limits.items()]
        return Group(
            name=source.name,
            id=source.name,
            controller=controller.name,
            source=source.ref,
            size=", ".join([count(len(members), "node"), *(bounds or ["no limit"])]),
            nodes=len(members),
            limits=limits,
            used={name: used[name] for name in limits},
            zones=[zone for zone in zones if zone != NO_ZONE],
            instance_types=distinct(node.instance_type for node in members),
            taints=[str(taint) for taint in source.spec.template.spec.taints],
        )

    def _upcoming(self, pool: KarpenterPool, claims: Sequence[NodeClaim]) -> Iterator[UpcomingNodes]:
        doomed = pool_health.failing_registration(pool.source)
        for claim in claims:
            if pool_health.settled(claim) or pool_health.failed_step(claim, self.snapshot):
                continue
            if claim.status.holds("Registered") or not doomed:
                finding = Finding.of(NodesComing(pool.ref, 1), [observe(claim, "metadata.name")])
                yield UpcomingNodes(pool.expected_of(claim), 1, finding, claim.name)

    def _launcher(
        self, source: NodePool, requirements: Requirements, offerings: Offerings, release: releases.Version
    ) -> Launcher:
        spec, scope = (
            source.spec.template.spec,
            PoolScope(self._catalogue(source, release), offerings, requirements),
        )
        reserve = DaemonReserve(scope, spec.taints, self.members[source.name], self.cluster, release)
        reserve = self._reserves.setdefault(reserve.identity, reserve)
        return Launcher(spec, scope, reserve, self.settings.text("MIN_VALUES_POLICY") != "BestEffort")

    def _demand(self, controller: str, release: releases.Version, pod: Pod, cluster: Cluster) -> PodDemand:
        def work_out() -> PodDemand:
            return PodDemand(
                pod,
                cluster,
                partial(self._pool_domains, controller),
                every_volume_term=release >= releases.TRIES_EVERY_VOLUME_TERM,
                preferences=self.settings.text("PREFERENCE_POLICY") != "Ignore",
            )

        return cluster.remember((controller, id(pod)), work_out)

    def _pool_domains(self, controller: str, key: str) -> list[tuple[Sequence[Taint], set[str]]]:
        if (controller, key) not in self._domains:
            own = (pool for pool in self.pools if pool.summary.controller == controller)
            launchers = (
                pool.launcher for pool in own if not any(pool_health.unusable(pool.source, self.snapshot))
            )
            offered = ((each.spec.taints, _domains(each.scope, key)) for each in launchers)
            self._domains[controller, key] = list({(t, frozenset(d)): (t, d) for t, d in offered}.values())
        return self._domains[controller, key]

    def _catalogue(self, source: NodePool, release: releases.Version) -> Catalogue:
        spec, node_class = source.spec.template.spec, pool_health.class_of(source, self.snapshot)
        key, cloud = fingerprint((spec.node_class_ref, spec.kubelet)), cloud_of(spec.node_class_ref)
        if key in self._catalogues:
            return self._catalogues[key]
        settings, nodes = node_class.spec if node_class else NodeClassSpec(), self._same_images(source)
        sizing = NodeSizing(
            settings,
            settings.kubelet or spec.kubelet or Kubelet(),
            cloud.type_prefix,
            auto_mode=cloud is AUTO_MODE,
            memory_overhead=self.settings.number("VM_MEMORY_OVERHEAD_PERCENT", 0.075),
            reserved_interfaces=int(self.settings.number("RESERVED_ENIS", 0)),
        )
        types = sizing.types(_least_memory(nodes) if release >= releases.LEARNS_MEMORY else {})
        images = node_class.status.amis if node_class else ()
        catalogue = Catalogue(cloud, types, images) if cloud.type_prefix else Catalogue.in_use(cloud, nodes)
        return self._catalogues.setdefault(key, catalogue)

    def _same_images(self, source: NodePool) -> list[Node]:
        """The nodes from which Karpenter learns for this pool: those of every class with the same images."""

        def images(pool: NodePool) -> object:
            node_class = pool_health.class_of(pool, self.snapshot)
            ids = {image.id for image in node_class.status.amis if image.id} if node_class else set()
            return ids or pool.spec.template.spec.node_class_ref

        own = images(source)
        pools = [pool.name for pool in self.snapshot.all(NodePool) if images(pool) == own]
        claims = (claim.status for name in pools for claim in self.claims[name] if claim.status.image_id)
        outdated = {each.node_name for each in claims if isinstance(own, set) and each.image_id not in own}
        return [node for name in pools for node in self.members[name] if node.name not in outdated]


def _requirements(pool: NodePool, release: releases.Version) -> Requirements:
    template, reference = pool.spec.template, pool.spec.template.spec.node_class_ref
    labels = template.metadata.labels | cloud_of(reference).labels
    labels |= {NODEPOOL: pool.name, f"{reference.api_group}/{reference.kind.lower()}": reference.name}
    labels |= LIFECYCLE_LABELS if release >= releases.KNOWS_LIFECYCLE_LABELS else {}
    return requirements_of((*map(plain, template.spec.requirements), *equalities(labels)))


def _domains(pool: PoolScope, key: str) -> set[str]:
    """Those that the pool names count, even if its class cannot reach them."""
    own, catalogue = pool.requirements.get(key, ANYTHING), pool.catalogue
    offered = (
        pool.offered.values(key) if key in OFFERING_KEYS else catalogue.values(key, catalogue.everything)
    )
    return {value for value in offered if value in own}.union(own.choices)


def _least_memory(nodes: Sequence[Node]) -> dict[str, int]:
    sizes = (
        (amount(MEMORY, n.status.capacity[MEMORY]), n.instance_type)
        for n in nodes
        if MEMORY in n.status.capacity
    )
    return {name: size for size, name in sorted(sizes, reverse=True)}
