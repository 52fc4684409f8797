"""Why no node came, and why none goes."""

from collections.abc import Iterator, Sequence

from vacancy.autoscaler.causes import NoAutoscaler
from vacancy.autoscaler.controller.installation import workloads_listed
from vacancy.autoscaler.controller.presence import LIST_WORKLOADS
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.prospects import ProspectTable
from vacancy.autoscaler.results import Autoscaling
from vacancy.autoscaler.scale_down import kept_nodes
from vacancy.cluster.evidence import Gap
from vacancy.cluster.observe import derived
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape


def examine(cluster: Cluster, shapes: Sequence[Shape]) -> Autoscaling:
    autoscalers = Autoscalers.of(cluster)
    if not autoscalers.controllers:
        return _without_autoscaler(autoscalers)
    table = ProspectTable(cluster, autoscalers, shapes)
    kept, omitted = kept_nodes(cluster, autoscalers)
    controllers = [*autoscalers.controllers.values(), *autoscalers.retired]
    gaps = (gap for each in autoscalers.active for gap in each.presence.gaps)
    return Autoscaling(
        summary=" ".join(controller.summary for controller in controllers),
        controllers=controllers,
        groups=[group.summary for group in autoscalers.groups],
        templates=table.templates,
        prospects=table.prospects,
        kept=kept,
        kept_omitted=omitted,
        assumptions=list(_assumptions(autoscalers, table)),
        gaps=list(dict.fromkeys([*gaps, *table.gaps])),
    )


def _without_autoscaler(autoscalers: Autoscalers) -> Autoscaling:
    """The claim that there is none, where the input supports it; otherwise what is lacking."""
    gaps = [gap for each in autoscalers.searched for gap in each.presence.gaps]
    if not workloads_listed(autoscalers.snapshot):
        summary = "Without every namespace's Deployments and pods, an autoscaler could go unnoticed."
        gaps = [Gap("autoscaler-unseen", summary, LIST_WORKLOADS)]
    if gaps:
        return Autoscaling(
            summary="Too little was collected to tell whether there is an autoscaler.", gaps=gaps
        )
    sought = "Cluster Autoscaler or Karpenter"
    shown = derived(ObjectRef("Deployment"), sought, "none found", "inferred", verb="get")
    assumption = "No autoscaler runs outside the cluster without leaving a status or events in it."
    absent = Finding.of(NoAutoscaler(CLUSTER), [shown]).assuming(assumption)
    return Autoscaling(summary="No autoscaler was detected.", absent=absent)


def _assumptions(autoscalers: Autoscalers, table: ProspectTable) -> Iterator[str]:
    for each in autoscalers.active:
        yield from each.assumptions()
    if any(template.estimated for template in table.templates):
        yield "An instance type that the pool does not run is sized by the autoscaler's own formula."
    if table.templates:
        yield "The cloud has the node to sell, and the account has the quota for it."
