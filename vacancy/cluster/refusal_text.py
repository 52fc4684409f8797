"""The API server's refusal, as an operator quotes it amid text that is not safe to keep.

Only fixed phrases and names are kept. An ellipsis stands for what is left out among them, such as a
webhook's URL, or its reason, whose end cannot be told from the operator's next words.
"""

import re
from typing import Literal

OMITTED = "…"
WebhookFailure = Literal["no-service", "no-endpoints", "certificate", "timeout", "tunnel", "other"]
WEBHOOK_FAILURES: dict[WebhookFailure, str] = {
    "no-service": r'service "[\w.-]+" not found',
    "no-endpoints": "no endpoints available for service",
    "certificate": "x509: (?:certificate (?:signed by unknown authority|has expired))?",
    "timeout": r"deadline exceeded|i/o timeout|Client\.Timeout|handshake timeout",
    "tunnel": "No agent available",  # Konnectivity's
}
_FAILURE = re.compile("|".join(WEBHOOK_FAILURES.values()))
_REFUSED_POD = re.compile(
    r'pods "[\w.-]+" is forbidden: (?:'
    r"exceeded quota: [\w.-]+, requested: [\w./=,-]+ used: [\w./=,-]+ limited: [\w./=,-]*\w"
    r"|failed quota: [\w.-]+: must specify [a-z.,]*[a-z]"
    r'|violates PodSecurity "[\w:.-]+": [\w !=/-]*\w'
    r'|error looking up service account [\w./-]+: serviceaccount "[\w.-]+" not found'
    r"|no PriorityClass with name [\w.-]+ was found"
    r'|pod rejected: RuntimeClass "[\w.-]+" not found'
    r"|\[?m(?:in|ax)imum [\w./-]+ usage per \w+ is [\w.]*\w)"
)
# These read the same whatever the request was for.
_REFUSED_REQUEST = re.compile(
    r'(?P<uncalled>failed calling (?:admission )?webhook "[\w.-]+"[:;])'
    r'|admission webhook "[\w.-]+" denied the request'
    r"|ValidatingAdmissionPolicy '[\w.-]+'(?: with binding '[\w.-]+')? denied request:"
    r"|unable to validate against any security context constraint:"
)
_POD_CREATION = re.compile(
    r'pods "[\w.-]*" is forbidden|\bpod creation\b'
    r"|\bcreat(?:e|ing) (?:(?:an?|the|new|driver|executor|head|worker|runner) ){0,3}pods?"
    r"(?![\w-]| (?:disruption|monitor|group))",
    re.IGNORECASE,
)


def kept_refusal(text: str) -> str:
    """What may be kept of the text; "" if it quotes no refusal. Applied again, it changes nothing."""
    # Every event passes through here, and few get further.
    if not ("is forbidden" in text or "webhook" in text or "denied request" in text or "constraint:" in text):
        return ""
    if found := _REFUSED_POD.search(text):
        return found[0]
    if not (found := _REFUSED_REQUEST.search(text)):
        return ""
    creation = _POD_CREATION.search(text, 0, found.start())
    failure = _FAILURE.search(text, found.end()) if found["uncalled"] else None
    kept = f" {OMITTED} ".join(each[0] for each in (creation, found, failure) if each)
    return kept if failure else f"{kept} {OMITTED}"


def names_pod_creation(kept: str) -> bool:
    return bool(_POD_CREATION.match(kept))
