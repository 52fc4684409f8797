"""Karpenter's pools, read from a snapshot."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from vacancy.autoscaler import choices, pool_health
from vacancy.autoscaler.catalogue import Catalogue
from vacancy.autoscaler.flags import Flags
from vacancy.autoscaler.installation import NAMES
from vacancy.autoscaler.instances import Sizing
from vacancy.autoscaler.launcher import Launcher
from vacancy.autoscaler.pool import Pool, limit_words
from vacancy.autoscaler.pool_rules import PoolRules, Rulebook
from vacancy.autoscaler.presence import AUTO_MODE, Presence
from vacancy.autoscaler.results import Finding, Group
from vacancy.autoscaler.supply import Arrival, capacity_of, distinct
from vacancy.cluster.autoscaling import CustomResourceDefinition
from vacancy.cluster.evidence import Gap
from vacancy.cluster.karpenter import NODEPOOL, EC2NodeClass, Kubelet, NodeClaim, NodeClassSpec, NodePool
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.meta import Resource, fingerprint
from vacancy.cluster.node import ZONE, Node
from vacancy.cluster.observe import observe
from vacancy.cluster.quantity import Amounts, amounts, figure
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster
from vacancy.simulate.nodes import daemon_pods


def pools(presence: Presence, cluster: Cluster) -> list[Pool]:
    if not any(controller.product == "karpenter" for controller in presence.controllers.values()):
        return []
    reader = _Reader(presence, cluster)
    logged_none = any(signal.sign == "no-pools" for signal in cluster.snapshot.all(LogSignal))
    if not (cluster.snapshot.knows(NodePool) or logged_none or _seems_poolless(cluster.snapshot)):
        presence.unlisted |= {
            each.name for each in presence.controllers.values() if each.product == "karpenter"
        }
    presence.gaps += dict.fromkeys(reader.gaps())
    # The order in which Karpenter tries them.
    ordered = sorted(cluster.snapshot.all(NodePool), key=lambda p: (p.spec.weight, p.name), reverse=True)
    return [reader.pool(source) for source in ordered]


def _seems_poolless(snapshot: Snapshot) -> bool:
    """kubectl prints nothing for an empty kind, and whoever lists node classes lists pools too."""
    in_use = snapshot.all(NodeClaim) or any(NODEPOOL in node.labels for node in snapshot.all(Node))
    old_api = snapshot.get(CustomResourceDefinition, "provisioners.karpenter.sh")
    unseen = snapshot.coverage(NodePool) is Coverage.UNSEEN
    return unseen and bool(snapshot.all(EC2NodeClass)) and not (in_use or old_api)


def daemon_requests(cluster: Cluster, node: Node) -> Amounts:
    total: Counter[str] = Counter()
    for pod in daemon_pods(cluster, node):
        total.update(cluster.pods.needs(pod) | {"pods": 1})
    return dict(total)


class _Reader:
    def __init__(self, presence: Presence, cluster: Cluster) -> None:
        self.presence, self.cluster, self.snapshot = presence, cluster, cluster.snapshot
        installation = presence.installed.get("karpenter")
        variables = installation.container.environment if installation else {}
        self.settings = Flags(f"{name}={value}" for name, value in variables.items())
        self.nodes = self.snapshot.all(Node)
        self.members: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self.nodes:
            self.members[node.labels.get(NODEPOOL, "")].append(node)
        self.claims: defaultdict[str, list[NodeClaim]] = defaultdict(list)
        for claim in self.snapshot.all(NodeClaim):
            self.claims[claim.labels.get(NODEPOOL) or claim.name.rpartition("-")[0]].append(claim)
        unlaunched = (claim for claim in self.snapshot.all(NodeClaim) if not claim.status.holds("Launched"))
        failing = (claim for claim in unlaunched if pool_health.claim_failure(claim, self.snapshot))
        self.stalling = next(failing, None)
        self.rulebook = Rulebook(self.snapshot)
        self.shortages = presence.records.current("InsufficientCapacityError")
        self.catalogues: dict[bytes, Catalogue] = {}

    def pool(self, source: NodePool) -> Pool:
        members, claims = self.members[source.name], self.claims[source.name]
        controller = self.presence.controllers[self.presence.controller_of(source)]
        blocks = list(pool_health.unusable(source, self.snapshot))
        failure = pool_health.launch_failure(source, claims, self.shortages, self.snapshot)
        blocks += [failure] if failure and not controller.down else []
        rules = self.rulebook.of(source, auto_mode=self._in_auto_mode(source))
        group = self._group(source, controller.name, members, rules)
        pool = Pool(
            group,
            members,
            source=source,
            blocks=blocks,
            strict_minimums=self.settings.text("MIN_VALUES_POLICY") != "BestEffort",
            stalled_by=self.stalling.name if self.stalling and not failure else "",
            make_launcher=partial(self._launcher, source, rules),
        )
        pool.arrivals = [] if controller.down else list(self._arrivals(pool, claims))
        group.findings = [*(block.finding for block in blocks), *pool.exhausted()]
        group.arriving = len(pool.arrivals)
        return pool

    def _group(self, source: NodePool, controller: str, members: Sequence[Node], rules: PoolRules) -> Group:
        limits, used = amounts(source.spec.limits), amounts(source.status.resources)
        for name in limits.keys() - used.keys():
            used[name] = sum((capacity_of(node) | {"nodes": 1}).get(name, 0) for node in members)
        bounds = [f"{figure(name, used[name])} of {limit_words(name, most)}" for name, most in limits.items()]
        zones = choices.allowed(rules.rules.get(ZONE, ()))
        return Group(
            name=source.name,
            id=source.name,
            controller=controller,
            source=source.ref,
            size=", ".join([count(len(members), "node"), *(bounds or ["no limit"])]),
            nodes=len(members),
            limits=limits,
            used={name: used[name] for name in limits},
            zones=distinct(zone or "" for zone in zones if zone != choices.ANY),
            instance_types=distinct(node.instance_type for node in members),
            taints=[str(taint) for taint in source.spec.template.spec.taints],
        )

    def _arrivals(self, pool: Pool, claims: Sequence[NodeClaim]) -> Iterator[Arrival]:
        doomed = pool_health.failing_registration(pool.source)
        for claim in claims:
            if pool_health.settled(claim) or pool_health.claim_failure(claim, self.snapshot):
                continue
            if claim.status.holds("Registered") or not doomed:
                summary = f"NodePool {pool.source.name} is adding a node."
                evidence = (observe(claim, "metadata.name"),)
                finding = Finding(
                    "autoscaler-scaling-up", summary, evidence, subject=pool.source.ref, brief=summary
                )
                yield Arrival(pool.expected_of(claim), 1, finding, claim.name)

    def _launcher(self, source: NodePool, rules: PoolRules) -> Launcher:
        overhead = partial(daemon_requests, self.cluster)
        catalogue, auto_mode = self._catalogue(source), self._in_auto_mode(source)
        return Launcher(source, rules.rules, catalogue, overhead, auto_mode, rules.zones_known)

    def _in_auto_mode(self, source: NodePool) -> bool:
        return self.presence.controller_of(source) == AUTO_MODE

    def _catalogue(self, source: NodePool) -> Catalogue:
        spec = source.spec.template.spec
        key = fingerprint((spec.node_class_ref, spec.kubelet))
        if key not in self.catalogues:
            classes = {
                each.name: each.spec.template.spec.node_class_ref for each in self.snapshot.all(NodePool)
            }
            own = [node for node in self.nodes if classes.get(node.pool) == spec.node_class_ref]
            self.catalogues[key] = Catalogue.of(self._sizing(source), own, self.nodes)
        return self.catalogues[key]

    def _sizing(self, source: NodePool) -> Sizing | None:
        spec = source.spec.template.spec
        if spec.node_class_ref.kind not in pool_health.CLASSES:
            return None
        node_class = pool_health.class_of(source, self.snapshot)
        settings = node_class.spec if node_class else NodeClassSpec()
        return Sizing(
            settings,
            settings.kubelet or spec.kubelet or Kubelet(),
            auto_mode=self._in_auto_mode(source),
            memory_overhead=self.settings.number("VM_MEMORY_OVERHEAD_PERCENT", 0.075),
            reserved_interfaces=int(self.settings.number("RESERVED_ENIS", 0)),
        )

    def gaps(self) -> Iterator[Gap]:
        snapshot, sources = self.snapshot, self.snapshot.all(NodePool)
        if snapshot.get(CustomResourceDefinition, "provisioners.karpenter.sh") and not sources:
            yield Gap("karpenter-old-api", "Provisioners (karpenter.sh/v1alpha5) are not analysed.")
        elif not snapshot.knows(NodePool):
            yield _unseen(NodePool, "Karpenter's pools were not tested")
        for source in sources:
            if source.api_version.endswith("v1beta1"):
                yield Gap(
                    "karpenter-old-api", "NodePools of karpenter.sh/v1beta1 are judged by the rules of v1."
                )
            kind = pool_health.CLASSES.get(source.spec.template.spec.node_class_ref.kind)
            if kind and not (snapshot.knows(kind) or pool_health.class_of(source, snapshot)):
                yield _unseen(kind, "the pools' subnets and kubelet settings are assumed")
        own = self.presence.controllers.get(NAMES["karpenter"])
        if own and own.down and not snapshot.knows(CustomResourceDefinition):
            yield _unseen(CustomResourceDefinition, "it is not known whether Karpenter's CRDs are served")
        if sources and self.cluster.waiting_rows() and not snapshot.knows(NodeClaim):
            yield _unseen(NodeClaim, "nodes that are launching, or failing to, would go unnoticed")


def _unseen(kind: type[Resource], consequence: str) -> Gap:
    entry = KINDS[kind.__name__]
    command = f"{kubectl('get', entry.resource, '-o', 'json')} > {entry.plural}.json"
    return Gap(f"{entry.plural}-unseen", f"The snapshot has no {entry.name}, so {consequence}.", command)
