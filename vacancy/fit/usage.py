"""Measured usage beside the scheduler's reservations. NaN means not measured."""

import numpy as np

from vacancy.cluster.quantity import CPU, Quantity, exact
from vacancy.cluster.usage import NodeMetrics, PodMetrics
from vacancy.fit.arrays import Floats
from vacancy.fit.cluster import Cluster


def pod_usage(cluster: Cluster, resource: str) -> Floats:
    """One figure per pod row."""

    def measure() -> Floats:
        measured = {
            metrics.key: sum(_used(resource, each.usage.get(resource, 0)) for each in metrics.containers)
            for metrics in cluster.snapshot.all(PodMetrics)
            if any(resource in container.usage for container in metrics.containers)
        }
        if not measured:
            return np.full(len(cluster.pods), np.nan)
        return np.array([measured.get(pod.key, np.nan) for pod in cluster.pods.items], np.float64)

    known = cluster.pods.remember(("usage", resource), measure)
    return np.concatenate((known, np.full(len(cluster.pods) - len(known), np.nan)))


def node_usage(cluster: Cluster, resource: str) -> Floats:
    """One figure per node: its own, or with no node metrics at all, the sum of its pods'."""
    usage = np.full(len(cluster.nodes), np.nan)
    if measured := cluster.snapshot.all(NodeMetrics):
        for metrics in measured:
            if metrics.name in cluster.nodes.row and resource in metrics.usage:
                usage[cluster.nodes.row[metrics.name]] = _used(resource, metrics.usage[resource])
        return usage
    by_pod = pod_usage(cluster, resource)
    counted = ~np.isnan(by_pod) & (cluster.node_of >= 0)
    nodes = cluster.node_of[counted]
    usage[nodes] = np.bincount(nodes, by_pod[counted])[nodes]
    return usage


def _used(resource: str, quantity: Quantity) -> float:
    return float(exact(quantity)) * (1000 if resource == CPU else 1)
