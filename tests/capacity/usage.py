"""Usage for made-up pods."""

from datetime import UTC, datetime

from tests.lab import objects as k

NOW = datetime(2026, 3, 9, 9, tzinfo=UTC)
MI = 2**20


def series(pod, resource, values, container="app", namespace=k.NAMESPACE, step=3600, ends=NOW):
    times = [int(ends.timestamp()) - step * index for index in reversed(range(len(values)))]
    fields = {"pod": pod, "container": container, "resource": resource, "times": times, "values": values}
    return k.resource("vacancy/v1", "UsageSeries", f"{pod}.{container}.{resource}", namespace, **fields)


def steady(pod, cpu=100, memory=200 * MI, hours=24 * 7, **options):
    return [series(pod, "cpu", [cpu] * hours, **options), series(pod, "memory", [memory] * hours, **options)]


def pod_metrics(pod, cpu="100m", memory="200Mi", namespace=k.NAMESPACE):
    containers = [{"name": "app", "usage": {"cpu": cpu, "memory": memory}}]
    return k.resource("metrics.k8s.io/v1beta1", "PodMetrics", pod, namespace, containers=containers)


def node_metrics(node, cpu="1", memory="1Gi"):
    return k.resource("metrics.k8s.io/v1beta1", "NodeMetrics", node, usage={"cpu": cpu, "memory": memory})


def vpa(name, cpu, memory, mode="Off", kind="Deployment", created="2026-01-01T00:00:00Z"):
    target = {"containerName": "app", "target": {"cpu": cpu, "memory": memory}}
    return k.resource(
        "autoscaling.k8s.io/v1",
        "VerticalPodAutoscaler",
        name,
        k.NAMESPACE,
        {"creationTimestamp": created},
        spec={"targetRef": {"kind": kind, "name": name}, "updatePolicy": {"updateMode": mode}},
        status={"recommendation": {"containerRecommendations": [target]}},
    )
