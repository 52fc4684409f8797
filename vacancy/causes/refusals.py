"""Which of the API server's checks refused to create an object, from the words of its answer."""

import re
from typing import Literal

Check = Literal[
    "webhook-failing",
    "webhook",
    "policy",
    "scc",
    "pod-security",
    "ServiceAccount",
    "PriorityClass",
    "RuntimeClass",
    "limit-range",
    "quota",
    "quota-scope",
    "other",
]
_PATTERNS: dict[Check, str] = {
    "webhook-failing": r'failed calling (?:admission )?webhook "([^"]+)"[:;] (.*)',
    "webhook": r'admission webhook "([^"]+)" denied the request:?\s*(.*)',
    "policy": r"ValidatingAdmissionPolicy '([^']+)'(?: with binding '[^']+')? denied request: (.*)",
    "scc": r"unable to validate against any (security context constraint): (.*)",
    "pod-security": r'violates PodSecurity "([^"]+)": (.*)',
    "ServiceAccount": r'error looking up service account \S+: serviceaccount "([^"]+)" not found',
    "PriorityClass": r"no PriorityClass with name (\S+) was found",
    "RuntimeClass": r'pod rejected: RuntimeClass "([^"]+)" not found',
    "limit-range": r"(?:m(?:in|ax)imum \S+ usage|\S{1,99} max limit to request ratio) per \w+ is .*"
    r"|spec\.\S+ Invalid value: \S+ must be less than or equal to \S+ limit.*",
    "quota": r"(?:exceeded|failed|status unknown for) quota: ([\w.-]+)[,:] ?(.*)",
    "quota-scope": r"insufficient quota to (?:match these scopes|consume): (.*)",
}
_COMPILED = {check: re.compile(pattern, re.DOTALL) for check, pattern in _PATTERNS.items()}
# What a controller and the API server put before the reason.
_PREAMBLE = re.compile(r"^.{0,600}? is forbidden: |^(?:\(combined from similar events\): )?Error creating: ")
LONGEST_MESSAGE = 4_000  # what is searched of one; an event can hold megabytes


def refusing_check(message: str) -> tuple[Check, tuple[str, ...]]:
    """The check, and the parts of its answer. The first to speak counts: a webhook can quote any other."""
    text = message[:LONGEST_MESSAGE]
    matches = [(found, check) for check, pattern in _COMPILED.items() if (found := pattern.search(text))]
    if not matches:
        return "other", (_PREAMBLE.sub("", text, count=1),)
    found, check = min(matches, key=lambda each: each[0].start())
    return check, found.groups() or (found[0],)
