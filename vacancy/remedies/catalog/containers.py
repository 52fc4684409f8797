"""Fixes for containers that lack their image or configuration, or that fail once started."""

import re

from vacancy.causes.families.config import ConfigMissing, ContainerRefused
from vacancy.causes.families.crashes import ApplicationFailing
from vacancy.causes.families.drift import PodOutdated
from vacancy.causes.families.images import ImagePullFailing, registry_of
from vacancy.causes.revisions import predecessor
from vacancy.causes.words import capital
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.observe import show
from vacancy.cluster.voice import PRESENT
from vacancy.fixes.fix import Edit, Fix
from vacancy.fixes.patch import edits_of, spec_path
from vacancy.remedies.catalog.taints import PLATFORM_LABELS
from vacancy.remedies.catalog.templates import NO_KUBELET, by_hand, holder_of, pods_of, with_template
from vacancy.remedies.problem import ProblemSearch
from vacancy.remedies.registry import fix_for
from vacancy.simulate.changes import SetSelector
from vacancy.simulate.describe import describe
from vacancy.simulate.edits import pod_spec

_BY_ITSELF = "The kubelet tries again by itself, within about five minutes."


@fix_for(ConfigMissing)
def supply_config(cause: ConfigMissing, _: ProblemSearch) -> Fix:
    ref, kind, namespace = cause.subject, cause.kind.lower(), cause.workload.namespace
    fix = Fix(kind="supply-config", summary="", objects=[ref], warning=_BY_ITSELF, unsimulated=[NO_KUBELET])
    if not cause.named:
        fix.summary = f"Add key {cause.key} to the {cause.kind} that {ref.name} mounts, or correct the key"
        fix.commands = [show(ref, verb="describe")]
    elif cause.kind not in ("ConfigMap", "Secret"):
        fix.summary = f"Apply {cause.kind} {ref.key}, or correct its name"
        fix.commands = [kubectl("get", kind.replace("attachment", "-attachment-"), "--all-namespaces")]
    elif cause.key:
        fix.summary = f"Add key {cause.key} to {cause.kind} {ref.key}, or correct the key's name"
        fix.commands = [kubectl("edit", kind, ref.name, namespace=namespace)]
    else:
        create = kubectl("create", kind, *["generic"] * (kind == "secret"), ref.name, namespace=namespace)
        fix.summary = f"Create {cause.kind} {ref.key}, or correct its name"
        # Each has its own variable, or a Secret's files would end up in a ConfigMap too.
        files = re.sub("[^A-Z0-9]", "_", f"{kind}_{ref.name}".upper())
        fix.commands = [f'{create} --from-file="${{{files}:?a folder with a file for each key}}"']
        fix.risk = "If a chart, Job or operator should have made it, mend that instead."
    return fix


@fix_for(ContainerRefused)
def mend_container(cause: ContainerRefused, search: ProblemSearch) -> Fix:
    what = (
        "Set runAsUser to a numeric id other than 0"
        if cause.root
        else "Correct the command, mounts or settings"
    )
    summary = f"{what} in {cause.container_of(PRESENT, cause.container)}"
    return by_hand(
        Fix(kind="mend-template", summary=summary, unsimulated=[NO_KUBELET]), cause.subject, search
    )


@fix_for(ImagePullFailing)
def restore_image(cause: ImagePullFailing, search: ProblemSearch) -> Fix | None:
    item, stuck = holder_of(cause.workload, search), pods_of(cause, search)
    old = predecessor(stuck[0], cause.workload, search.context.state) if stuck else None
    if not (item and old and old.ready):
        return None
    before = {each.name: each.image for _, _, each in old.spec.indexed()}
    edits = [
        Edit((*spec_path(item.ref), group, index, field), old, new)
        for group, index, each in pod_spec(item).indexed()
        if each.image == cause.image != before.get(each.name, cause.image)
        for field, old, new in (("name", each.name, each.name), ("image", each.image, before[each.name]))
    ]
    if not edits:
        return None
    fix = Fix(
        kind="restore-image",
        aim="restore",
        rank=1,
        summary=f"Put {item.name} back on image {edits[1].new}, which its ready pods run",
        objects=[cause.registry, registry_of(edits[1].new)],
        risk="The rest of the new revision stays.",
        unsimulated=[NO_KUBELET],
    )
    return with_template(fix, item, edits, search, stuck)


@fix_for(ImagePullFailing)
def select_platform(cause: ImagePullFailing, search: ProblemSearch) -> Fix | None:
    """In a cluster of two systems or architectures, the image is probably built for the other."""
    item, stuck, nodes = (
        holder_of(cause.workload, search),
        pods_of(cause, search),
        search.context.cluster.nodes,
    )
    if cause.fault != "platform" or not item:
        return None
    hosts = [nodes.items[nodes.row[pod.spec.node_name]] for pod in stuck if pod.spec.node_name in nodes.row]
    for label in PLATFORM_LABELS[:2]:
        others = set(nodes.column(label).values) - {each.labels.get(label) for each in hosts}
        if hosts and len(others) == 1 and label not in (pod_spec(item).node_selector or {}):
            change = SetSelector(item.ref, {label: others.pop()})
            doubt = "The snapshot does not show which platforms the image is built for."
            fix = Fix(kind="select-platform", rank=2, summary=describe(change), unsimulated=[doubt])
            return with_template(fix, item, edits_of(item, [change]), search, stuck)
    return None


@fix_for(ImagePullFailing)
def mend_pull(cause: ImagePullFailing, search: ProblemSearch) -> Fix | None:
    if any(isinstance(e.cause, PodOutdated) and e.subject == cause.workload for e in search.causes):
        return None
    image, host, name = cause.image, cause.registry.name, cause.workload.name
    credentials = f"give {name} a valid pull secret for {host}, or let the nodes' identity pull from it"
    summary = {
        "invalid": f"Correct the image name in {name}",
        "never": f"Load {image} onto the nodes, or set imagePullPolicy to IfNotPresent in {name}",
        "rate-limit": f"Pull from {host} with credentials, or through a mirror",
        "throttled": "Wait, or raise registryPullQPS and registryBurst in the kubelet's configuration",
        "platform": f"Build {image} for the node's platform, or keep {name} to nodes that it is built for",
        "certificate": f"Give {host} a valid certificate, or make the nodes' runtime trust its authority",
        "unreachable": f"Check that {host} is up, and that the nodes reach it: DNS, NAT, proxy and firewall",
        "private": f"Correct the name {image}, or else {credentials}",
        "denied": capital(credentials),
        "absent": f"Push {image}, or correct the tag",
    }.get(cause.fault, f"Check that {image} exists, and that the nodes may pull it")
    fix = Fix(kind="mend-pull", summary=summary, objects=[cause.workload, cause.registry], warning=_BY_ITSELF)
    fix.unsimulated = ["Vacancy does not contact registries."]
    if cause.secret:
        create = kubectl(
            "create", "secret", "docker-registry", cause.secret, namespace=cause.workload.namespace
        )
        fix.summary = (
            f"Create pull secret {cause.workload.namespace}/{cause.secret}, with credentials for {host}"
        )
        fix.commands = [f'{create} --from-file=.dockerconfigjson="${{DOCKER_CONFIG_JSON:?}}"']
    elif cause.fault not in ("certificate", "unreachable", "throttled"):
        return by_hand(fix, cause.workload, search)
    return fix


@fix_for(ApplicationFailing)
def read_its_log(cause: ApplicationFailing, search: ProblemSearch) -> Fix:
    pods, name = pods_of(cause, search)[:1], cause.subject.name
    summary = f"Take this to the owner of {name}: its log should say why"
    if cause.out_of_memory:
        summary = f"Raise the memory limit of container {cause.container} of {name}, or make it use less"
    options = (*["-c", cause.container] * bool(cause.container), *["--previous"] * bool(cause.reason))
    return Fix(
        kind="application",
        summary=summary,
        objects=[cause.subject, *(pod.ref for pod in pods)],
        commands=[kubectl("logs", pod.name, *options, namespace=pod.namespace) for pod in pods],
        unsimulated=["Vacancy does not look inside an application."],
    )
