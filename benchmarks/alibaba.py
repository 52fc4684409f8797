"""Alibaba's 2023 GPU cluster trace (Apache-2.0) as a snapshot in which every pod waits for a node.

The two CSV files are in hkust-adsl/kubernetes-scheduler-simulator on GitHub. A share of a GPU is rounded up.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.shapes import Object
from tests.lab import objects as k

GPU, MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"
NODES, PODS = "openb_node_list_all_node.csv", "openb_pod_list_default.csv"


def trace(folder: Path) -> Iterator[Object]:
    for name, convert in ((NODES, _node), (PODS, _pod)):
        with (folder / name).open(newline="") as file:
            yield from map(convert, csv.DictReader(file))


def _node(row: dict[str, str]) -> Object:
    cpu, memory = f"{row['cpu_milli']}m", f"{row['memory_mib']}Mi"
    return k.node(row["sn"], cpu, memory, labels={MODEL: row["model"]}, offers={GPU: row["gpu"]})


def _pod(row: dict[str, str]) -> Object:
    requests = {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi", GPU: row["num_gpu"]}
    models = {"nodeAffinity": {k.REQUIRED: k.node_terms(MODEL, *row["gpu_spec"].split("|"))}}
    return k.pod(row["name"], resources={"requests": requests}, affinity=models if row["gpu_spec"] else {})
