"""How to mend any installed controller. None of this can be simulated."""

import copy
import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from msgspec.structs import replace

from vacancy.autoscaler.controller.causes import RoleDenied
from vacancy.autoscaler.controller.identity import Identity, identity_of
from vacancy.autoscaler.controller.installation import Installation
from vacancy.autoscaler.controller.trust import Undecidable
from vacancy.autoscaler.results import Controller
from vacancy.cluster.autoscaling import IamRole
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.snapshot import Snapshot
from vacancy.fixes.fix import Fix


def repairs(controller: Controller, installation: Installation, snapshot: Snapshot) -> Iterator[Fix]:
    """In the order in which to make them."""
    namespace, target = installation.namespace, f"deployment/{installation.ref.name}"
    if any(isinstance(each.cause, RoleDenied) for finding in controller.findings for each in finding.walk()):
        yield _trust(installation, snapshot, kubectl("rollout", "restart", target, namespace=namespace))
    if controller.state == "crashing" and not controller.findings[0].deeper:
        yield Fix(
            kind="repair-controller",
            summary=f"Read {controller.name}'s log and mend what stops it",
            commands=[kubectl("logs", target, "--previous", namespace=namespace)],
        )
    if controller.state == "scaled-to-zero":
        yield Fix(
            kind="start-controller",
            summary=f"Scale {controller.name} back up",
            commands=[kubectl("scale", target, "--current-replicas=0", "--replicas=1", namespace=namespace)],
            undo=[kubectl("scale", target, "--current-replicas=1", "--replicas=0", namespace=namespace)],
            risk="Someone may have stopped it on purpose.",
        )


def _trust(installation: Installation, snapshot: Snapshot, restart: str) -> Fix:
    identity = identity_of(installation, snapshot)
    role, named = identity.role(snapshot), f"role {identity.role_name}" if identity.role_arn else "its role"
    fix = Fix(kind="trust-controller", summary=f"Let {identity.subject} assume {named}")
    if role is None or (policy := _admitting(identity, role)) is None:
        return fix
    update = ("aws", "iam", "update-assume-role-policy", f"--role-name={role.name}", "--policy-document")
    return replace(
        fix,
        commands=[shlex.join((*update, json.dumps(policy))), restart],
        undo=[shlex.join((*update, json.dumps(role.trust_policy)))],
        risk="This replaces the whole trust policy, so check that it has not changed since it was saved.",
    )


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
