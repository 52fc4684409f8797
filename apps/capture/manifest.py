"""The agent's manifest. `python -m apps.capture.manifest` rewrites the copies under deploy/."""

import json
import shlex
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from string import Template

from apps.capture.wanted import LISTED, STATUS_MAP

EXAMPLE_IMAGE = "registry.example.com/vacancy:latest"


def agent_manifest(server_url: str, image: str = EXAMPLE_IMAGE) -> str:
    template = Template(files(__package__).joinpath("agent.yaml.in").read_text())
    return template.substitute(
        rules=listing_rules(), status_map=STATUS_MAP, server=json.dumps(server_url), image=json.dumps(image)
    )


def token_command(token: str = "TOKEN") -> str:
    literal = shlex.quote(f"--from-literal=token={token}")
    create = (
        f"kubectl -n vacancy-agent create secret generic vacancy-agent {literal} --dry-run=client -o yaml"
    )
    # Unlike `create`, applying also replaces an earlier token.
    return f"{create} | kubectl apply --server-side --force-conflicts -f -"


def listing_rules() -> str:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for kind in LISTED:
        groups[kind.group].append(kind.plural)
    return "\n".join(
        f'  - apiGroups: ["{group}"]\n    resources: [{", ".join(resources)}]\n    verbs: [list]'
        for group, resources in groups.items()
    )


if __name__ == "__main__":
    Path("deploy/agent.yaml").write_text(agent_manifest("https://vacancy.example.com"))
    Path("deploy/chart/agent-rules.yaml").write_text(listing_rules() + "\n")
