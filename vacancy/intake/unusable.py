"""Says why a file gave nothing, and what to do about it."""

import re

from vacancy.intake.files import File
from vacancy.intake.forms import in_utf8

_LOG = re.compile(r'^(?:\{"(?:level|time|ts)"|\[?\d{4}[-/]\d\d[-/]\d\d|[IWEF]\d{4} \d|panic:)', re.MULTILINE)
_REASONS = {
    r"\A\s*\Z": "is empty; the command that wrote it may have failed",
    r"\x00": "is not text; Vacancy reads kubectl's JSON, YAML and describe output, not images or documents",
    r'(?m)^(?:Error from server|error: |The connection to|Unable to connect)|"kind": ?"Status"': (
        "holds an error from kubectl in place of the cluster's objects; run the command again"
    ),
    r"(?m)^(?:NAMESPACE +)?(?:NAME|LAST SEEN) +[A-Z]": (
        "holds kubectl's table, which has no requests or rules; run the same command with -o json"
    ),
    r"clientVersion": "holds only kubectl's own version; the server did not answer",
    r"(?m)^Name: ": "describes no kind that Vacancy reads as text; save it with kubectl get -o json",
    r"apiVersion": "holds no kind of object that bears on scheduling",
}


def reason(file: File) -> str:
    head = _head(file)
    default = "is not Kubernetes data; expected the output of kubectl get -o json or -o yaml, describe or top"
    return next((words for pattern, words in _REASONS.items() if re.search(pattern, head)), default)


def is_log(file: File) -> bool:
    return bool(_LOG.search(_head(file)))


def _head(file: File) -> str:
    return str(in_utf8(file.data[:4096]), errors="replace")
