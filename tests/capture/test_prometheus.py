from datetime import timedelta

import pytest

from apps.capture.prometheus import Prometheus
from tests import build
from tests.capacity.usage import MI, NOW
from tests.lab import objects as k
from tests.prometheus import PrometheusServer
from tests.receiver import Receiver
from vacancy.capacity.sizing import Sizer
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.reference import ObjectRef

END = int(NOW.timestamp())
SPIKE = END - 86400 - 7 * 120
CPU, MEMORY = "container_cpu_usage_seconds_total", "container_memory_working_set_bytes"


def container(cores, memory, **labels):
    labels = {"namespace": "shop", "pod": "web-0", "container": "app", "cluster": "prod", **labels}
    return [(CPU, labels, lambda time: time * cores), (MEMORY, labels, memory)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    metrics = [
        *container(0.2, lambda time: 500 * MI if time == SPIKE else 100 * MI),
        *container(0.2, lambda _: 100 * MI, job="a-second-scrape"),
        *container(9, lambda _: 9000 * MI, container=""),
        *container(3, lambda _: 3000 * MI, cluster="staging"),
        *container(0.5, lambda _: MI, namespace="media", pod="encoder-0"),
    ]
    with PrometheusServer(
        tmp_path_factory.mktemp("tsdb"), metrics, range(END - 4 * 86400, END + 1, 120)
    ) as server:
        yield server


@pytest.mark.needs("prometheus")
def test_usage_from_a_real_server_sizes_a_workload_and_keeps_a_brief_peak(server):
    series = Prometheus(f'{server.url}/#cluster="prod"').usage(NOW)
    assert {(each.namespace, each.pod, each.container) for each in series} == {
        ("media", "encoder-0", "app"),
        ("shop", "web-0", "app"),
    }
    snapshot = build.snapshot(
        build.deployed(k.deployment("web", cpu="1", memory="2Gi"), "a"), captured_at=NOW
    )
    sizing = Sizer(snapshot, series=series).workload(ObjectRef("Deployment/shop/web"))
    assert sizing.requests() == {"app": {"cpu": "230m", "memory": "600Mi"}}


@pytest.mark.needs("prometheus")
@pytest.mark.parametrize(
    ("suffix", "when", "message"),
    [
        ("", NOW - timedelta(days=100), "has no container_memory_working_set_bytes"),
        ("#cluster=prod", NOW, "refused a query: .*parse error"),
        ("/wrong/path", NOW, "answered HTTP 404"),
    ],
)
def test_a_real_servers_refusals_name_their_cause(server, suffix, when, message):
    with pytest.raises(InvalidInput, match=message):
        Prometheus(server.url + suffix).usage(when)


def test_a_password_is_sent_and_never_shown():
    with Receiver() as receiver, pytest.raises(InvalidInput, match="HTTP 401") as refusal:
        receiver.status = 401
        Prometheus(receiver.url.replace("//", "//ops:hunter%402@")).usage(NOW)
    assert receiver.received[0].headers["Authorization"] == "Basic b3BzOmh1bnRlckAy"
    assert "hunter" not in str(refusal.value)


def test_a_token_does_not_follow_a_redirect(monkeypatch):
    monkeypatch.setenv("VACANCY_PROMETHEUS_TOKEN", "secret")
    with Receiver() as first, Receiver() as second, pytest.raises(InvalidInput):
        first.status, first.headers = 302, {"Location": second.url}
        Prometheus(first.url).usage(NOW)
    assert first.received[0].headers["Authorization"] == "Bearer secret"
    assert "Authorization" not in second.received[0].headers


@pytest.mark.parametrize("url", ["prometheus:9090", "file:///tmp/answer.json", "http://[", ""])
def test_only_a_web_address_is_accepted(url):
    with pytest.raises(InvalidInput, match="must be a URL"):
        Prometheus(url)
