"""An IAM trust policy, evaluated for one caller."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from vacancy.cluster.observe import Step
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed

WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity"
POD_IDENTITY = "pods.eks.amazonaws.com"
_AUDIENCE = "sts.amazonaws.com"
_OPERATORS = ("StringEquals", "StringLike", "StringEqualsIgnoreCase")

Statement = Mapping[str, Any]
Path = tuple[Step, ...]


@dataclass(frozen=True)
class TrustRefusal:
    kind: Literal["denied", "no-provider", "no-pod-identity", "foreign-claim", "excluded", "others-only"]
    path: Path = ()  # to the value at fault
    claim: str = ""  # what the controller's token says
    values: tuple[str, ...] = ()  # what the policy names, or the actions that it lacks

    def words(self, voice: Voice) -> str:
        """These complete "The trust policy"."""
        values = listed(self.values, 3)
        literal = " (where * is no wildcard)" if any(_like(self.claim, each) for each in self.values) else ""
        admitted = "other service accounts" if voice.is_shared else values + literal  # they can be any team's
        says = f"but the controller's token {voice.pick('says', 'said')} {self.claim}"
        return {
            "denied": f"{voice.pick('denies', 'denied')} {self.claim}",
            "no-provider": f"{voice.pick('lets', 'let')} no OIDC provider call {WEB_IDENTITY}",
            "no-pod-identity": f"{voice.pick('does', 'did')} not let {POD_IDENTITY} call {values}",
            "foreign-claim": f"{voice.pick('tests', 'tested')} a claim that its OIDC provider does not issue",
            "excluded": f"{voice.pick('excludes', 'excluded')} {self.claim}",
            "others-only": f"{voice.pick('admits', 'admitted')} only {admitted}, {says}",
        }[self.kind]

    @property
    def namespaces(self) -> tuple[str, str] | None:
        """The one in the policy and the right one, if the service accounts differ in nothing else."""
        match [each.split(":") for each in (*self.values, self.claim)]:
            case [[_, _, wrong, account], [_, _, right, same]] if account == same and "*" not in wrong:
                return wrong, right
        return None


class Undecidable(Exception):
    """The policy depends on something that a snapshot does not hold."""


def refuses_account(policy: Mapping[str, Any], subject: str) -> TrustRefusal | None:
    """Why the policy turns away a service account's web identity token, if it does."""
    refusals, allowed = [], False
    for path, statement in _statements(policy, WEB_IDENTITY):
        for issuer in _issuers(statement):
            refusal = next(_unmet(statement, path, issuer, subject), None)
            if statement.get("Effect") == "Deny":
                if refusal is None:
                    return TrustRefusal("denied", (*path, "Effect"), subject)
            elif refusal:
                refusals.append(refusal)
            else:
                allowed = True
    return None if allowed else next(iter(refusals), TrustRefusal("no-provider"))


def refuses_pod_identity(policy: Mapping[str, Any]) -> TrustRefusal | None:
    lacking = [
        action
        for action in ("sts:AssumeRole", "sts:TagSession")
        if not any(
            statement.get("Effect") == "Allow" and POD_IDENTITY in _principals(statement, "Service")
            for _, statement in _statements(policy, action)
        )
    ]
    return TrustRefusal("no-pod-identity", values=tuple(lacking)) if lacking else None


def _statements(policy: Mapping[str, Any], action: str) -> Iterator[tuple[Path, Statement]]:
    given = policy.get("Statement")
    numbered = enumerate(given) if isinstance(given, list) else ()
    paths: list[tuple[Path, Any]] = [(("Statement", index), each) for index, each in numbered]
    for path, statement in paths or [(("Statement",), given)]:
        if not isinstance(statement, dict) or "NotAction" in statement or "NotPrincipal" in statement:
            raise Undecidable("it has a statement of a form that is not modelled")
        if any(_like(action.lower(), each.lower()) for each in _strings(statement.get("Action"))):
            yield path, statement


def _issuers(statement: Statement) -> list[str]:
    providers = _principals(statement, "Federated")
    if statement.get("Principal") == "*" or "*" in providers:
        raise Undecidable("it has a wildcard principal")
    return [arn.partition(":oidc-provider/")[2] for arn in providers if ":oidc-provider/" in arn]


def _unmet(statement: Statement, path: Path, issuer: str, subject: str) -> Iterator[TrustRefusal]:
    claims = {f"{issuer}:sub".lower(): subject, f"{issuer}:aud".lower(): _AUDIENCE}
    for operator, tests in _mapping(statement.get("Condition")).items():
        for key, given in _mapping(tests).items():
            if not key.endswith((":sub", ":aud")):
                raise Undecidable(f"it tests {key}")
            claim, values = claims.get(key.lower()), _strings(given)
            if not _holds(operator, claim, values):
                where = (*path, "Condition", operator, key)
                if claim is None:
                    yield TrustRefusal("foreign-claim", where)
                else:
                    yield TrustRefusal(
                        "excluded" if "Not" in operator else "others-only", where, claim, (*values,)
                    )


def _holds(operator: str, claim: str | None, values: list[str]) -> bool:
    quantifier, _, name = operator.removesuffix("IfExists").rpartition(":")
    negated, test = "Not" in name, name.replace("Not", "")
    if test not in _OPERATORS:
        raise Undecidable(f"it uses the operator {operator}")
    if claim is None:
        return negated or operator.endswith("IfExists") or quantifier == "ForAllValues"
    return negated != any(_matches(test, claim, value) for value in values)


def _matches(test: str, claim: str, value: str) -> bool:
    if test == "StringLike":
        return _like(claim, value)
    return claim == value if test == "StringEquals" else claim.lower() == value.lower()


def _like(text: str, pattern: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def _principals(statement: Statement, kind: str) -> list[str]:
    return _strings(_mapping(statement.get("Principal")).get(kind))


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
