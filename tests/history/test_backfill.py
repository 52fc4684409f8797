import time
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command

from apps.history.models import Grain, PrometheusServer
from tests import prometheus
from tests.history.made_up import add_readings, known_rows, one_node, page_of

pytestmark = pytest.mark.needs("prometheus")
END = Grain.DAY.floor(time.time()) - 86400
GAP = range(END - 5 * 3600 - 1800, END - 3 * 3600 - 1800)


def steadily(value):
    return lambda time: None if time in GAP else value


def node(name, cores, **labels):
    for replica in "12":
        exported = {"node": name, "instance": replica}
        yield "kube_node_status_allocatable", exported | {"resource": "cpu"}, steadily(cores)
        if labels:
            yield "kube_node_labels", exported | labels, steadily(1)


def pod(name, node, requested, used=None, phase="Running"):
    labels = {"namespace": "shop", "pod": name}
    yield "kube_pod_info", labels | {"node": node}, steadily(1)
    for each in ("Running", "Succeeded"):
        yield "kube_pod_status_phase", labels | {"phase": each}, steadily(int(each == phase))
    labels |= {"container": "app"}
    yield (
        "kube_pod_container_resource_requests",
        labels | {"node": node, "resource": "cpu"},
        steadily(requested),
    )
    if used:
        yield "container_cpu_usage_seconds_total", labels, lambda time: steadily(time * used)(time)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    metrics = [
        *node("a", 4, label_karpenter_sh_nodepool="web"),
        *node("b", 4, label_karpenter_sh_nodepool="web"),
        *node("c", 8),
        ("kube_node_status_allocatable", {"node": "c", "resource": "nvidia_com_gpu"}, steadily(2)),
        ("DCGM_FI_DEV_GPU_UTIL", {"Hostname": "c", "gpu": "0"}, steadily(50)),
        *pod("one", "a", 2, used=0.5),
        *pod("two", "b", 1, used=0.25),
        *pod("done", "b", 3, phase="Succeeded"),
        *pod("unmeasured", "c", 1),
    ]
    times = range(END - 8 * 3600 - 600, END - 3599, 60)
    with prometheus.PrometheusServer(tmp_path_factory.mktemp("tsdb"), metrics, times) as server:
        yield server


def test_a_new_cluster_gets_pool_totals_with_gaps_kept_and_captures_left_alone(server, cluster_row, manager):
    add_readings(cluster_row, [datetime.fromtimestamp(END - 3000, UTC)], one_node(pool="web"))
    for _ in range(2):
        assert "backfilled 5 hours" in call_command(
            "prometheus", str(cluster_row.pk), server.url, "--days=10"
        )
    path = page_of(cluster_row)
    assert [[row[0][-5:], *row[1:]] for row in known_rows(manager, path, "course", days=1, name="web")] == [
        *([f"{hour}:00", "8.0", "3.0", "0.75"] for hour in (16, 17, 18, 21, 22)),
        ["23:00", "4.0", "2.0", "1.0"],
    ]
    assert known_rows(manager, path, "course", days=1)[0][1:] == ["16.0", "4.0", ""]
    assert known_rows(manager, path, "course", days=1, resource="gpu")[0][1:] == ["2.0", "0.0", "0.5"]
    assert "backfilled from Prometheus" in manager.get(path).text


def test_a_server_that_does_not_answer_is_not_kept(server, cluster_row):
    with pytest.raises(CommandError, match="HTTP 404"):
        call_command("prometheus", str(cluster_row.pk), f"{server.url}/wrong")
    assert not PrometheusServer.objects.exists()
