"""Log lines that a rule recognises. No other log text is kept."""

import re

from vacancy.cluster.meta import Metadata, Resource

_SIGNS = {
    "crd-missing": re.compile(r'no matches for kind \\?"\w+\\?" in version \\?"[\w./-]+\\?"'),
    "identity-denied": re.compile(r"AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity"),
}


class LogSignal(Resource):
    """The recognised part of a controller's log line; not a Kubernetes kind."""

    sign: str = ""
    text: str = ""
    pod: str = ""  # namespace/name, where the input says whose log it was


def recognise(log: str, pod: str = "") -> list[LogSignal]:
    found = ((sign, pattern.search(log)) for sign, pattern in _SIGNS.items())
    return [LogSignal("vacancy/v1", Metadata(sign), sign, match[0], pod) for sign, match in found if match]
