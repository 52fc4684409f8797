"""The agent's manifest. `python -m apps.capture.manifest` prints deploy/agent.yaml."""

import json
import shlex
from collections import defaultdict
from importlib.resources import files
from string import Template

from apps.capture.wanted import LISTED, STATUS_MAP

EXAMPLE_IMAGE = "registry.example.com/vacancy:latest"


def agent_manifest(server_url: str, image: str = EXAMPLE_IMAGE) -> str:
    template = Template(files(__package__).joinpath("agent.yaml.in").read_text())
    return template.substitute(
        rules=_rules(), status_map=STATUS_MAP, server=json.dumps(server_url), image=json.dumps(image)
    )


def token_command(token: str = "TOKEN") -> str:
    literal = shlex.quote(f"--from-literal=token={token}")
    return f"kubectl -n vacancy-agent create secret generic vacancy-agent {literal}"


def _rules() -> str:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for kind in LISTED:
        groups[kind.group].append(kind.plural)
    return "\n".join(
        f'  - apiGroups: ["{group}"]\n    resources: [{", ".join(resources)}]\n    verbs: [list]'
        for group, resources in groups.items()
    )


if __name__ == "__main__":
    print(agent_manifest("https://vacancy.example.com"), end="")
