"""Lines that collect a snapshot with kubectl alone. Each answer, or its error, follows a marker."""

import textwrap

from apps.capture.wanted import LISTED, STATUS_MAP
from vacancy.intake.transcript import MARKER

_STATUS = f"kubectl get configmaps -A -o json --field-selector metadata.name={STATUS_MAP}"


def _resources(continuation: str) -> str:
    lines = textwrap.wrap(" ".join(kind.resource for kind in LISTED), 92, break_on_hyphens=False)
    return f"{continuation}\n    ".join(lines)


_SHELL_RESOURCES = _resources(" \\")

KUBECTL_LINES = f"""\
{{
  kubectl version -o json
  for kind in {_SHELL_RESOURCES}
  do echo "{MARKER}$kind"; kubectl get "$kind" -A -o json 2>&1; done
  echo "{MARKER}configmaps"
  {_STATUS} 2>&1
}} | gzip > snapshot.gz
"""

POWERSHELL_LINES = f"""\
& {{
  kubectl version -o json
  foreach ($kind in -split '{_resources("")}') {{
    "{MARKER}$kind"; kubectl get $kind -A -o json
  }}
  "{MARKER}configmaps"
  {_STATUS}
}} 2>&1 | ForEach-Object {{ "$_" }} | Set-Content -Encoding utf8 snapshot.txt
"""
