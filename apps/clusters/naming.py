"""Which cluster a script or a person means by a name."""

from apps.clusters.models import Cluster
from apps.teams.models import Team


def cluster_named(team: Team, name: str) -> Cluster | None:
    """Case does not matter, and a renamed cluster answers to its former names until another takes them."""
    clusters, folded = list(team.clusters.all()), name.casefold()
    matches = (
        *(each for each in clusters if each.name == name),
        *(each for each in clusters if each.name.casefold() == folded),
        *(each for each in clusters if folded in each.former_names),
    )
    return next(iter(matches), None)


def cluster_for_upload(team: Team, name: str) -> Cluster:
    return (
        cluster_named(team, name)
        or team.clusters.get_or_create(name=name, defaults={"is_tentative": True})[0]
    )


def name_keep(cluster: Cluster, former: str) -> None:
    """Save a cluster under its new name. A former name belongs to whichever cluster had it last."""
    folded = former.casefold()
    for other in cluster.team.clusters.exclude(pk=cluster.pk):
        if folded in other.former_names:
            other.former_names.remove(folded)
            other.save(update_fields=["former_names"])
    cluster.former_names = sorted({*cluster.former_names, folded} - {cluster.name.casefold()})
    cluster.save(update_fields=["name", "former_names"])
