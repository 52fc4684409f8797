"""Whether the image that runs is the version of the chart that installed it."""

import re

from vacancy.autoscaler.installation import Installation, image_tag, version
from vacancy.autoscaler.results import Finding
from vacancy.cluster.observe import observe
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.workloads import Deployment

CHART, APP_VERSION = "helm.sh/chart", "app.kubernetes.io/version"


def chart_version(deployment: Deployment) -> str:
    """The version of Karpenter's own chart. A wrapper chart's, or karpenter-crd's, says nothing."""
    found = re.fullmatch(r"karpenter-(v?\d.*)", deployment.labels.get(CHART, ""))
    return deployment.labels.get(APP_VERSION, found[1]) if found else ""


def image_drift(installation: Installation) -> Finding | None:
    """Cluster Autoscaler is exempt: overriding its chart's tag is the normal way to match Kubernetes."""
    deployment = installation.deployment
    if installation.product != "karpenter" or deployment is None:
        return None
    wanted, declared = chart_version(deployment), image_tag(installation.declared.image)
    running = declared if version(declared) != version(wanted) else installation.tag
    if None in (version(wanted), version(running)) or version(wanted) == version(running):
        return None
    index = deployment.spec.template.spec.containers.index(installation.declared)
    evidence = [
        observe(deployment, "metadata.labels", CHART),
        observe(deployment, "spec.template.spec.containers", index, "image"),
    ]
    cause = "`helm upgrade --reuse-values` does this: it keeps the old chart's image."
    if running != declared and (pod := installation.pod):
        cause = "The rollout of the new image has not finished."
        evidence.append(
            observe(pod, "spec.containers", pod.spec.containers.index(installation.container), "image")
        )
    return Finding(
        "autoscaler-image-drift",
        f"Karpenter's chart is version {wanted}, but its controller runs {running}. {cause}",
        tuple(evidence),
        subject=deployment.ref,
        brief=f"Karpenter runs {running}; its chart says {wanted}.",
    )


def skew(installation: Installation, snapshot: Snapshot) -> str:
    """Cluster Autoscaler embeds the scheduler of its own minor release."""
    own, cluster = version(installation.tag), version(snapshot.server_version)
    if installation.product == "karpenter" or not (own and cluster) or own[:2] == cluster[:2]:
        return ""
    return f" It is built for Kubernetes {own[0]}.{own[1]}, and the cluster runs {cluster[0]}.{cluster[1]}."
