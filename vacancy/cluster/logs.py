"""Log lines that a rule recognises. No other log text is kept."""

import re
import zlib
from itertools import islice

from vacancy.cluster.meta import Metadata, Resource

_MOST_PER_SIGN = 20
_MOST_MATCHES = 10_000
_QUOTED = r'\\{0,7}"[\w./-]{1,100}\\{0,7}"'
_GROUP = r"[\w./:-]{1,300}"
# Each pattern starts with a literal, which keeps the search fast, and captures only names.
_PATTERNS = (
    ("crd-missing", rf"no matches for kind {_QUOTED} in version {_QUOTED}"),
    ("crd-missing", r"unable to retrieve the complete list of server APIs: karpenter\.[\w.]{1,20}/\w{1,20}"),
    ("identity-denied", r"Not authorized to perform sts:AssumeRoleWithWebIdentity"),
    ("identity-token", r"InvalidIdentityToken"),
    ("identity-absent", r"no EC2 IMDS role found"),
    ("identity-absent", r"NoCredentialProviders"),
    ("pod-identity-denied", r"EKS does not have permissions to assume the associated role"),
    ("region-unknown", r"ec2imds: GetRegion"),
    ("cloud-unreachable", r"WebIdentityErr(?=(?:.{0,500}\n)?.{0,500}i/o timeout)"),
    ("no-pools", r"no (?:dynamic )?nodepools found"),
    ("max-size", rf"Skipping node group {_GROUP} - max size reached"),
    ("backoff", rf"Node group {_GROUP} is not ready for scaleup - (?:unhealthy|backoff)"),
)
_SIGNS = tuple((sign, re.compile(pattern)) for sign, pattern in _PATTERNS)


class LogSignal(Resource):
    """The recognised part of a controller's log line; not a Kubernetes kind."""

    sign: str = ""
    text: str = ""
    pod: str = ""  # namespace/name, where the input says whose log it was


def recognise(log: str, pod: str = "") -> list[LogSignal]:
    return [_signal(sign, text, pod) for sign, pattern in _SIGNS for text in _fragments(pattern, log)]


def _fragments(pattern: re.Pattern[str], log: str) -> list[str]:
    # JSON logs escape their quotes, sometimes twice.
    found = (match[0].replace("\\", "") for match in islice(pattern.finditer(log), _MOST_MATCHES))
    return list(dict.fromkeys(found))[:_MOST_PER_SIGN]


def _signal(sign: str, text: str, pod: str) -> LogSignal:
    name = f"{sign}-{zlib.crc32(f'{pod} {text}'.encode()):08x}"
    return LogSignal("vacancy/v1", Metadata(name), sign, text, pod)
