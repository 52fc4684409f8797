"""Reads `kubectl top` for nodes, pods and containers, with or without headers."""

import re
from collections import defaultdict
from typing import Any

from vacancy.cluster.meta import Resource
from vacancy.cluster.usage import NodeMetrics, PodMetrics
from vacancy.intake.objects import build

_NODE = re.compile(r"([a-z0-9][\w.-]*)\s+(\d+m)\s+\d+%\s+(\d+Mi)\s+\d+%")
_POD = re.compile(r"((?:[a-z0-9][\w.-]*\s+){1,3})(\d+m)\s+(\d+Mi)(?:\s+\d+Mi)?")


def read_top(lines: list[str]) -> list[Resource]:
    """A pod has no namespace unless the table has that column."""
    nodes: list[Resource] = []
    pods: defaultdict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    by_container = False
    for line in map(str.strip, lines):
        if "CPU(cores)" in line:
            by_container = "POD" in line.split()
        elif row := _NODE.match(line):
            nodes.append(build(NodeMetrics, {"metadata": {"name": row[1]}, "usage": _usage(row)}))
        elif row := _POD.fullmatch(line):
            names = row[1].split()
            container = names.pop() if len(names) == 3 or (by_container and len(names) == 2) else ""
            namespace, name = ["", *names][-2:]
            pods[namespace, name].append({"name": container, "usage": _usage(row)})
    return nodes + [
        build(PodMetrics, {"metadata": {"name": name, "namespace": namespace}, "containers": containers})
        for (namespace, name), containers in pods.items()
    ]


def _usage(row: re.Match[str]) -> dict[str, str]:
    return {"cpu": row[2], "memory": row[3]}
