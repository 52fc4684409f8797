"""Whether a controller can assume its cloud role."""

import shlex
from dataclasses import dataclass

from vacancy.autoscaler.controller import trust
from vacancy.autoscaler.controller.causes import LOGGED_REFUSALS, RoleRefusalLogged, TrustPolicyRefuses
from vacancy.autoscaler.controller.installation import Installation
from vacancy.cluster.autoscaling import IamRole, ServiceAccount
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.findings.finding import Finding


@dataclass(frozen=True)
class Identity:
    controller: str
    namespace: str
    account_name: str
    account: ServiceAccount | None
    injected_role: str = ""
    pod_identity: bool = False

    @property
    def subject(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.account_name}"

    @property
    def annotated_role(self) -> str:
        return (self.account and self.account.metadata.annotations.role_arn) or ""

    @property
    def role_arn(self) -> str:
        return self.injected_role or self.annotated_role

    @property
    def role_name(self) -> str:
        return self.role_arn.rpartition("/")[2]

    def role(self, snapshot: Snapshot) -> IamRole | None:
        roles = snapshot.all(IamRole)
        if self.pod_identity:
            # Kubernetes cannot see the association, so only a lone role can be taken as the one.
            return roles[0] if len(roles) == 1 else None
        return next((role for role in roles if self.role_arn and role.arn == self.role_arn), None)

    def refusal(self, role: IamRole) -> trust.TrustRefusal | None:
        if self.pod_identity:
            return trust.refuses_pod_identity(role.trust_policy)
        return trust.refuses_account(role.trust_policy, self.subject)


def identity_of(installation: Installation, snapshot: Snapshot) -> Identity:
    name = installation.spec.service_account_name or "default"
    variables = installation.container.environment
    return Identity(
        installation.name,
        installation.namespace,
        name,
        snapshot.get(ServiceAccount, name, installation.namespace),
        injected_role=variables.get("AWS_ROLE_ARN", ""),
        pod_identity="AWS_CONTAINER_CREDENTIALS_FULL_URI" in variables,
    )


def check_identity(installation: Installation, snapshot: Snapshot) -> tuple[Finding | None, list[Gap]]:
    identity = identity_of(installation, snapshot)
    # A controller that runs got its credentials, whatever an earlier container logged.
    logged = [] if installation.running else installation.signals(snapshot, *LOGGED_REFUSALS)
    role = identity.role(snapshot)
    try:
        refusal = identity.refusal(role) if role else None
    except trust.Undecidable as doubt:
        gap = Gap("trust-policy-undecided", f"{identity.controller}'s trust policy was not judged: {doubt}.")
        return _from_log(identity, logged), [gap]
    if role and refusal and not (identity.pod_identity and installation.running):
        return _from_policy(identity, role, refusal, logged), []
    return _from_log(identity, logged), [_gap(identity, role)] if logged and identity.role_arn else []


def _from_policy(
    identity: Identity, role: IamRole, refusal: trust.TrustRefusal, logged: list[LogSignal]
) -> Finding:
    at_fault = observe(role, "trustPolicy", *refusal.path) if refusal.path else observe(role, "arn")
    cause = TrustPolicyRefuses(role.ref, identity.controller, refusal)
    finding = Finding.of(cause, (at_fault, *_evidence(identity, logged)))
    return (
        finding.assuming("This is the role that Pod Identity gives it.") if identity.pod_identity else finding
    )


def _from_log(identity: Identity, logged: list[LogSignal]) -> Finding | None:
    if not logged:
        return None
    stale = identity.annotated_role not in ("", identity.injected_role) and not identity.pod_identity
    account = ObjectRef.of("ServiceAccount", identity.account_name, identity.namespace)
    withheld = identity.annotated_role.rpartition("/")[2] if stale else ""
    cause = RoleRefusalLogged(account, identity.controller, logged[0].sign, withheld)
    return Finding.of(cause, _evidence(identity, logged))


def _evidence(identity: Identity, logged: list[LogSignal]) -> tuple[Evidence, ...]:
    found = [observe(signal, "text") for signal in logged[:2]]
    if identity.account and identity.annotated_role:
        found.append(observe(identity.account, "metadata.annotations", "eks.amazonaws.com/role-arn"))
    return tuple(found)


def _gap(identity: Identity, role: IamRole | None) -> Gap:
    if role:
        summary = (
            f"The trust policy of {role.name} admits {identity.subject}. Either it was repaired after the "
            "log was written, or it names another cluster's OIDC provider, which was not checked."
        )
        return Gap(
            "oidc-issuer-unchecked", summary, kubectl("get", "--raw", "/.well-known/openid-configuration")
        )
    summary = f"The trust policy of {identity.role_name} would show why {identity.controller} is refused."
    command = f"aws iam get-role --role-name={shlex.quote(identity.role_name)} > iam-role.json"
    return Gap("trust-policy-unseen", summary, command)
