"""Why no node came, and why none goes."""

from collections.abc import Iterator, Sequence

from vacancy.autoscaler.node_groups import NAME, node_groups
from vacancy.autoscaler.pools import pools
from vacancy.autoscaler.presence import Presence, absence, survey
from vacancy.autoscaler.prospects import Prospector
from vacancy.autoscaler.results import Autoscaling
from vacancy.autoscaler.scale_down import kept_nodes
from vacancy.autoscaler.supply import Supplier
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape


def examine(cluster: Cluster, shapes: Sequence[Shape]) -> Autoscaling:
    presence = survey(cluster.snapshot)
    if not presence.controllers:
        absent = absence(presence)
        summary = (
            "No autoscaler was detected."
            if absent
            else "Too little was collected to tell whether there is an autoscaler."
        )
        return Autoscaling(summary=summary, absent=absent, gaps=presence.gaps)
    suppliers: list[Supplier] = [*pools(presence, cluster), *node_groups(presence)]
    prospector = Prospector(cluster, presence, suppliers)
    prospects = prospector.prospects(shapes)
    kept, omitted = kept_nodes(cluster, presence, suppliers)
    controllers = [*presence.controllers.values(), *presence.retired]
    return Autoscaling(
        summary=" ".join(controller.summary for controller in controllers),
        controllers=controllers,
        groups=[supplier.group for supplier in suppliers],
        templates=prospector.templates,
        prospects=prospects,
        kept=kept,
        kept_omitted=omitted,
        assumptions=list(_assumptions(presence, prospector)),
        gaps=list(dict.fromkeys(presence.gaps)),
    )


def _assumptions(presence: Presence, prospector: Prospector) -> Iterator[str]:
    if NAME in presence.controllers and "cluster-autoscaler" not in presence.installed:
        yield f"{NAME}'s flags cannot be seen, so its defaults are assumed."
    if any(template.estimated for template in prospector.templates):
        yield "An instance type that the cluster does not run is sized by Karpenter's own formula."
    if prospector.templates:
        yield "The cloud has the node to sell, and the account has the quota for it."
