"""Whether a controller can assume its cloud role."""

import shlex
from dataclasses import dataclass

from vacancy.autoscaler import trust
from vacancy.autoscaler.installation import Installation
from vacancy.autoscaler.results import Finding
from vacancy.cluster.autoscaling import IamRole, ServiceAccount
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.observe import observe
from vacancy.cluster.snapshot import Snapshot

_CODE = "autoscaler-identity-denied"
_LOGGED = {
    "identity-denied": "AWS refuses to let it assume its role",
    "identity-token": "AWS rejects its token, so the cluster's OIDC provider or its audience is wrong",
    "identity-absent": "its pod was given no credentials",
    "pod-identity-denied": "EKS Pod Identity may not assume its role",
}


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

    def refusal(self, role: IamRole) -> trust.Refusal | None:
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
    logged = [] if installation.running else installation.signals(snapshot, *_LOGGED)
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
    identity: Identity, role: IamRole, refusal: trust.Refusal, logged: list[LogSignal]
) -> Finding:
    at_fault = observe(role, "trustPolicy", *refusal.path) if refusal.path else observe(role, "arn")
    return Finding(
        _CODE,
        f"{identity.controller} cannot assume role {role.name}: its trust policy {refusal.why}.",
        (at_fault, *_evidence(identity, logged)),
        "inferred" if identity.pod_identity else "observed",
        subject=role.ref,
        assumption="This is the role that Pod Identity gives it." if identity.pod_identity else "",
        brief=f"{identity.controller}'s IAM role does not trust it.",
    )


def _from_log(identity: Identity, logged: list[LogSignal]) -> Finding | None:
    if not logged:
        return None
    summary = f"{identity.controller}'s log shows that {_LOGGED[logged[0].sign]}."
    if identity.annotated_role not in ("", identity.injected_role) and not identity.pod_identity:
        summary += (
            f" Its service account names {identity.annotated_role}, but its pod was not given that role."
        )
    subject = f"ServiceAccount/{identity.namespace}/{identity.account_name}"
    brief = f"{identity.controller} cannot assume its IAM role."
    return Finding(_CODE, summary, _evidence(identity, logged), subject=subject, brief=brief)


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
