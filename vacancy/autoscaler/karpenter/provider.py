"""Karpenter behind the common interface."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from vacancy.autoscaler import releases
from vacancy.autoscaler.controller.health import health
from vacancy.autoscaler.controller.installation import Installation, Signature, workloads_listed
from vacancy.autoscaler.interface import Autoscaler, NodeGroup
from vacancy.autoscaler.karpenter import helm
from vacancy.autoscaler.karpenter.clouds import AUTO_MODE, AWS, AZURE, Cloud, cloud_of
from vacancy.autoscaler.karpenter.definitions import api_of, missing_definitions
from vacancy.autoscaler.karpenter.drift import chart_version, image_drift
from vacancy.autoscaler.karpenter.pool_health import class_of
from vacancy.autoscaler.karpenter.pools import PoolReader
from vacancy.autoscaler.results import Controller
from vacancy.cluster import messages
from vacancy.cluster.autoscaling import CustomResourceDefinition, Lease
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.karpenter import NODEPOOL, EC2NodeClass, NodeClaim, NodeClass, NodePool
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.snapshot import Coverage

NAME = "Karpenter"
_AUTO_MODE_REPORTER = "eks-auto-mode/compute"
_OLD_API = "provisioners.karpenter.sh"
# Its other messages mention offerings too, where it is the requirements or the resources that fail.
_NO_OFFERING = re.compile(
    r"no instance type has the required offering|had enough resources, had a required offering"
)


class Karpenter(Autoscaler):
    signature = Signature(
        product="karpenter",
        name=NAME,
        image=re.compile(r"karpenter(?:[\w-]*/controller|-controller|-provider-\w+|-fips)?(?:[:@]|$)"),
        app_name=re.compile("karpenter"),
        lease="karpenter-leader-election",
        reporters=("karpenter", _AUTO_MODE_REPORTER),
        variable="KARPENTER_SERVICE",
    )
    group_noun = "NodePool"

    def _controller_name(self, pool: NodePool) -> str:
        cloud = cloud_of(pool.spec.template.spec.node_class_ref)
        return NAME if cloud is AZURE and self._self_hosted else cloud.hosted_as or NAME

    @cached_property
    def _self_hosted(self) -> bool:
        """Azure's node classes are the same whoever runs it, so only what was installed can tell."""
        released = (each for each in self.presence.remains() if each.metadata.annotations.helm_release)
        return bool(self.presence.installation) or any(map(chart_version, released))

    def in_use(self, controller: Controller) -> bool:
        return any(self._controller_name(pool) == controller.name for pool in self.snapshot.all(NodePool))

    def controllers(self) -> Iterator[Controller]:
        hosted = list(self._hosted())
        if installation := self.presence.installation:
            yield self._installed(installation)
        yield from hosted
        if not installation and (unseen := self._unseen(beside_hosted=bool(hosted))):
            yield unseen

    def _installed(self, installation: Installation) -> Controller:
        controller, drift = health(installation, self.snapshot), image_drift(installation)
        unserved = missing_definitions(self.snapshot, installation) if controller.down else None
        wanted = chart_version(installation.deployment) if installation.deployment else ""
        # An old image may be why the API that it asks for is not served.
        explains = api_of(releases.version(wanted)) != api_of(releases.version(installation.tag))
        faults = (
            [unserved.explained_by(drift)]
            if unserved and drift and explains
            else [*filter(None, (unserved, drift))]
        )
        chart = self._cloud(installation).chart
        if unserved and not faults[0].deeper:
            controller.repairs = [helm.install_definitions(chart, wanted if drift else installation.tag)]
        if drift and installation.deployment:
            controller.repairs = [
                *controller.repairs,
                helm.realign(chart, installation.deployment, self.snapshot),
            ]
        if installation.deployment is None:
            command = kubectl("get", "deployments", "-o", "json", namespace=installation.namespace)
            summary = "Without Karpenter's Deployment, its image cannot be compared with its chart."
            self.presence.gaps.append(Gap("autoscaler-chart-unseen", summary, f"{command} > karpenter.json"))
        self.presence.diagnose(controller, installation, faults)
        return controller

    def _cloud(self, installation: Installation) -> Cloud:
        own = (pool for pool in self.snapshot.all(NodePool) if self._controller_name(pool) == NAME)
        image = installation.container.image
        by_image = (
            AZURE if "mcr.microsoft.com" in image else AWS if "karpenter/controller" in image else Cloud()
        )
        return next((cloud_of(pool.spec.template.spec.node_class_ref) for pool in own), by_image)

    def _hosted(self) -> Iterator[Controller]:
        signs = {
            name: observe(pool, "spec.template.spec.nodeClassRef.kind")
            for pool in self.snapshot.all(NodePool)
            if (name := self._controller_name(pool)) != NAME
        }
        if sign := next(self._auto_mode_signs(), None):
            signs.setdefault(AUTO_MODE.hosted_as, sign)
        for name, sign in signs.items():
            summary = f"{name} runs Karpenter outside the cluster, so it has no pod here."
            yield Controller(
                name=name, product=self.signature.product, state="managed", summary=summary, evidence=[sign]
            )

    def _auto_mode_signs(self) -> Iterator[Evidence]:
        for key, value in AUTO_MODE.labels.items():
            yield from (
                observe(n, "metadata.labels", key)
                for n in self.snapshot.all(Node)
                if n.labels.get(key) == value
            )
        yield from (observe(item, "metadata.name") for item in self.snapshot.all(NodeClass))
        yield from (
            observe(each, "reason")
            for each in self.presence.events.all
            if each.reporter == _AUTO_MODE_REPORTER
        )

    def _unseen(self, *, beside_hosted: bool) -> Controller | None:
        presence, snapshot = self.presence, self.snapshot
        pools = [pool for pool in snapshot.all(NodePool) if self._controller_name(pool) == NAME]
        own = [
            p
            for p in pools
            if p.spec.template.spec.node_class_ref.kind in ("EC2NodeClass", "AWSNodeTemplate", "AKSNodeClass")
        ]
        configured: list[Resource] = [*own, *(() if beside_hosted else snapshot.all(EC2NodeClass))]
        # A cloud's own Karpenter signs its events with the same name.
        beat = presence.fresh_lease() or (None if beside_hosted else presence.fresh_event())
        if beat and (pools or not beside_hosted):
            return presence.beating(beat)
        if configured and workloads_listed(snapshot):
            return self._missing(configured)
        traces = not beside_hosted and (self._has_launched() or presence.events.all)
        return presence.invisible() if pools or configured or traces else None

    def _missing(self, configured: Sequence[Resource]) -> Controller:
        controller = self.presence.missing(configured, certain=self.snapshot.knows(Lease))
        clouds = (
            cloud_of(each.spec.template.spec.node_class_ref)
            for each in configured
            if isinstance(each, NodePool)
        )
        chart = next(clouds, AWS).chart or AWS.chart
        controller.repairs = [helm.reinstall(chart, self.presence, controller.leftovers)]
        if unserved := missing_definitions(self.snapshot, None):
            controller.findings.append(unserved)
            controller.repairs.insert(
                0, helm.install_definitions(chart, helm.surviving_version(self.presence))
            )
        return controller

    def _has_launched(self) -> bool:
        labels = (node.labels for node in self.snapshot.all(Node))
        return bool(self.snapshot.all(NodeClaim)) or any(
            NODEPOOL in x or "karpenter.sh/provisioner-name" in x for x in labels
        )

    def groups(self, controllers: dict[str, Controller]) -> Sequence[NodeGroup]:
        self.presence.gaps += self._gaps(down=NAME in controllers and controllers[NAME].down)
        return PoolReader(
            self.presence, self.cluster, lambda pool: controllers[self._controller_name(pool)]
        ).pools

    def lists_every_group(self) -> bool:
        snapshot = self.snapshot
        if snapshot.knows(NodePool) or any(signal.sign == "no-pools" for signal in snapshot.all(LogSignal)):
            return True
        # kubectl prints nothing for an empty kind, and whoever lists node classes lists pools too.
        unseen = snapshot.coverage(NodePool) is Coverage.UNSEEN and bool(snapshot.all(EC2NodeClass))
        return unseen and not (self._has_launched() or snapshot.get(CustomResourceDefinition, _OLD_API))

    def shows_upcoming(self) -> bool:
        return self.snapshot.knows(NodeClaim) and self.lists_every_group()

    def lacks_capacity(self, reason: messages.Reason) -> bool:
        return bool(_NO_OFFERING.search(reason.text))

    def assumptions(self) -> Iterator[str]:
        installation = self.presence.installation
        if self.snapshot.all(NodePool) and not (installation and releases.version(installation.tag)):
            yield "Karpenter's version cannot be seen, so the rules of its newest release are assumed."

    def _gaps(self, *, down: bool) -> Iterator[Gap]:
        snapshot, pools = self.snapshot, self.snapshot.all(NodePool)
        if snapshot.get(CustomResourceDefinition, _OLD_API) and not pools:
            yield Gap("karpenter-old-api", "Provisioners (karpenter.sh/v1alpha5) are not analysed.")
        elif not snapshot.knows(NodePool):
            yield _not_collected(NodePool, "Karpenter's pools were not tested")
        for pool in pools:
            if pool.api_version.endswith("v1beta1"):
                yield Gap(
                    "karpenter-old-api", "NodePools of karpenter.sh/v1beta1 are judged by the rules of v1."
                )
            kind = cloud_of(pool.spec.template.spec.node_class_ref).class_type
            if kind and not (snapshot.knows(kind) or class_of(pool, snapshot)):
                yield _not_collected(kind, "the pools' subnets and kubelet settings are assumed")
        if down and not snapshot.knows(CustomResourceDefinition):
            yield _not_collected(
                CustomResourceDefinition, "it is not known whether Karpenter's CRDs are served"
            )
        if pools and self.cluster.waiting_rows() and not snapshot.knows(NodeClaim):
            yield _not_collected(NodeClaim, "nodes that are launching, or failing to, would go unnoticed")


def _not_collected(kind: type[Resource], consequence: str) -> Gap:
    entry = KINDS[kind.qualified_kind]
    command = f"{kubectl('get', entry.resource, '-o', 'json')} > {entry.plural}.json"
    return Gap(f"{entry.plural}-unseen", f"The snapshot has no {entry.name}, so {consequence}.", command)
