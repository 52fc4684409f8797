"""How to mend a controller. None of this can be simulated."""

import copy
import json
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from msgspec.structs import replace

from vacancy.autoscaler.drift import chart_version
from vacancy.autoscaler.identity import Identity, identity_of
from vacancy.autoscaler.installation import Installation, version
from vacancy.autoscaler.results import Controller, Finding, Repair
from vacancy.autoscaler.trust import Undecidable
from vacancy.cluster.autoscaling import IamRole, ServiceAccount
from vacancy.cluster.kubectl import CONTEXT, kubectl
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed

_CHARTS = "oci://public.ecr.aws/karpenter"
_ANY_VERSION = '"${KARPENTER_VERSION:?}"'
_OLDEST_KARPENTER = {30: "0.37", 31: "1.0.5", 32: "1.2", 33: "1.5", 34: "1.6", 35: "1.9", 36: "1.13"}


def repairs(controller: Controller, installation: Installation | None, snapshot: Snapshot) -> list[Repair]:
    """In the order in which to make them."""
    faults = {fault.code: fault for fault in _walk(controller.findings)}
    if installation:
        return list(_mend(controller, faults, installation, snapshot))
    if controller.state != "missing":
        return []
    if controller.product != "karpenter":
        return [Repair("reinstall-controller", f"Reinstall {controller.name}")]
    account = next(filter(None, map(snapshot.find, controller.leftovers)), None)
    namespace = account.namespace if account else "kube-system"
    definitions = [_definitions(namespace, _ANY_VERSION)] if "autoscaler-crd-missing" in faults else []
    return [*definitions, _reinstall(controller, namespace, snapshot)]


def _walk(findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        yield finding
        yield from _walk(finding.because)


def _mend(
    controller: Controller, faults: dict[str, Finding], installation: Installation, snapshot: Snapshot
) -> Iterator[Repair]:
    namespace, name = installation.namespace, installation.ref.rpartition("/")[2]
    wanted = chart_version(installation.deployment) if installation.deployment else ""
    drifted = "autoscaler-image-drift" in faults
    if (unserved := faults.get("autoscaler-crd-missing")) and not unserved.because:
        release = wanted if drifted else installation.tag
        yield _definitions(namespace, shlex.quote(release) if version(release) else _ANY_VERSION)
    if "autoscaler-identity-denied" in faults:
        yield _trust(
            installation, snapshot, kubectl("rollout", "restart", f"deployment/{name}", namespace=namespace)
        )
    if drifted and installation.deployment:
        release = installation.deployment.metadata.annotations.helm_release or name
        yield _realign(release.lstrip("-"), namespace, wanted)
    if controller.state == "crashing" and not faults["autoscaler-crashing"].because:
        log = kubectl("logs", f"deployment/{name}", "--previous", namespace=namespace)
        yield Repair("repair-controller", f"Read {controller.name}'s log and mend what stops it", (log,))
    if controller.state == "scaled-to-zero":
        up, down = (
            kubectl(
                "scale",
                f"deployment/{name}",
                f"--current-replicas={old}",
                f"--replicas={1 - old}",
                namespace=namespace,
            )
            for old in (0, 1)
        )
        yield Repair(
            "start-controller",
            f"Scale {controller.name} back up",
            (up,),
            (down,),
            "Someone may have stopped it on purpose.",
        )


def _helm(namespace: str, *words: str) -> str:
    """Unlike `kubectl`, this takes words that are already quoted, since some are shell variables."""
    return " ".join(("helm --kube-context", CONTEXT, "-n", shlex.quote(namespace), *words))


def _definitions(namespace: str, release: str) -> Repair:
    command = _helm(
        namespace,
        f"upgrade --install karpenter-crd {_CHARTS}/karpenter-crd --version",
        release,
        "--take-ownership",
    )
    caution = "Uninstalling karpenter-crd later would delete every NodePool, and with it the pool's nodes."
    return Repair("install-crds", "Install Karpenter's CRDs", (command,), caution=caution)


def _reinstall(controller: Controller, namespace: str, snapshot: Snapshot) -> Repair:
    words = [f"upgrade --install karpenter {_CHARTS}/karpenter --version", _ANY_VERSION]
    words.append('--set "settings.clusterName=${CLUSTER_NAME:?}"')
    account = snapshot.get(ServiceAccount, "karpenter", namespace)
    if account and (role := account.metadata.annotations.role_arn):
        words += ["--set", shlex.quote(rf"serviceAccount.annotations.eks\.amazonaws\.com/role-arn={role}")]
    cautions = ["Once it runs, it may also replace nodes that have drifted or expired."]
    if oldest := _OLDEST_KARPENTER.get((version(snapshot.server_version) or (0, 0))[1]):
        cautions.append(f"This Kubernetes needs Karpenter {oldest} or later.")
    if controller.leftovers:
        words.append("--take-ownership")
        cautions.append(f"Helm must adopt {listed(controller.leftovers)}, which takes Helm 3.17 or later.")
    commands = (_helm(namespace, *words),)
    # Uninstalling would also delete what the release had adopted.
    undo = (kubectl("scale", "deployment/karpenter", "--replicas=0", namespace=namespace),)
    return Repair(
        "reinstall-controller", "Reinstall Karpenter's controller", commands, undo, " ".join(cautions)
    )


def _realign(release: str, namespace: str, wanted: str) -> Repair:
    name = shlex.quote(release)
    upgrade = _helm(
        namespace,
        "upgrade",
        name,
        f"{_CHARTS}/karpenter --version",
        shlex.quote(wanted),
        "--reset-then-reuse-values",
    )
    caution = "If the release's own values pin controller.image, remove that too. Upgrade the CRDs first."
    summary = f"Bring Karpenter's image up to its chart's {wanted}"
    return Repair("align-image", summary, (upgrade,), (_helm(namespace, "rollback", name),), caution)


def _trust(installation: Installation, snapshot: Snapshot, restart: str) -> Repair:
    identity = identity_of(installation, snapshot)
    role = identity.role(snapshot)
    summary = (
        f"Let {identity.subject} assume {f'role {identity.role_name}' if identity.role_arn else 'its role'}"
    )
    policy = _admitting(identity, role) if role else None
    if role is None or policy is None:
        return Repair("trust-controller", summary)
    update, undo = (
        shlex.join(
            (
                "aws",
                "iam",
                "update-assume-role-policy",
                f"--role-name={role.name}",
                "--policy-document",
                json.dumps(each),
            )
        )
        for each in (policy, role.trust_policy)
    )
    caution = "This replaces the whole trust policy, so check that it has not changed since it was saved."
    return Repair("trust-controller", summary, (update, restart), (undo,), caution)


def _admitting(identity: Identity, role: IamRole) -> dict[str, Any] | None:
    """The policy with the service account added to those that it names, if that is all that it lacks."""
    policy = copy.deepcopy(role.trust_policy)
    with suppress(Undecidable):
        refusal = identity.refusal(role)
        if refusal and refusal.path and str(key := refusal.path[-1]).endswith(":sub"):
            tests: Any = reduce(getitem, refusal.path[:-1], policy)  # type: ignore[arg-type]
            tests[key] = [*(tests[key] if isinstance(tests[key], list) else [tests[key]]), identity.subject]
            return None if identity.refusal(replace(role, trust_policy=policy)) else policy
    return None
