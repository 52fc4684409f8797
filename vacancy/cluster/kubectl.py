"""Command lines that people paste into a shell."""

import shlex
from collections.abc import Mapping

from vacancy.cluster.serial import to_json

# The shell refuses to run the line until the context is named, so it never hits the current one by accident.
CONTEXT = '"${VACANCY_CONTEXT:?}"'


def kubectl(*words: str, namespace: str = "") -> str:
    scope = ("-n", namespace) if namespace else ()
    return f"kubectl --context {CONTEXT} {shlex.join((*scope, *words))}"


def creating(manifest: Mapping[str, object], namespace: str = "") -> str:
    create = kubectl("create", "-f", "-", namespace=namespace)
    return f"printf %s {shlex.quote(to_json(manifest).decode())} | {create}"
