"""Whether the image that runs is the version of the chart that installed it."""

import re

from vacancy.autoscaler.controller.installation import Installation, image_tag
from vacancy.autoscaler.karpenter.causes import ImageDrift
from vacancy.autoscaler.releases import version
from vacancy.cluster.meta import Resource
from vacancy.cluster.observe import observe
from vacancy.findings.finding import Finding

CHART, APP_VERSION = "helm.sh/chart", "app.kubernetes.io/version"


def chart_version(item: Resource) -> str:
    """The version of Karpenter's own chart. A wrapper chart's, or karpenter-crd's, says nothing."""
    found = re.fullmatch(r"karpenter-(v?\d.*)", item.labels.get(CHART, ""))
    return item.labels.get(APP_VERSION, found[1]) if found else ""


def image_drift(installation: Installation) -> Finding | None:
    deployment = installation.deployment
    if deployment is None:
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
    if running != declared and (pod := installation.pod):
        evidence.append(
            observe(pod, "spec.containers", pod.spec.containers.index(installation.container), "image")
        )
    return Finding.of(
        ImageDrift(deployment.ref, installation.name, wanted, running, running != declared), evidence
    )
