import gzip
import json
from datetime import UTC, datetime

import pytest
import ryaml

from tests.corpus import CANARY, INCIDENTS, STAGES
from tests.intake.samples import CLUSTER, NODES, PODS, TOP, as_json, gap_codes, keys, listing
from tests.lab import objects as k
from vacancy.cluster.autoscaling import IamRole
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Coverage
from vacancy.cluster.usage import NodeMetrics, PodMetrics, UsageSeries
from vacancy.cluster.workloads import Deployment, Job
from vacancy.intake import stored
from vacancy.intake.read import read

JSON, YAML = as_json(*CLUSTER), ryaml.dumps(listing(*CLUSTER))
CRASH = 'panic: no matches for kind "NodeClaim" in version "karpenter.sh/v1"\n'


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return list(map(reversed_keys, value)) if isinstance(value, list) else value


def kindless(items):
    return [
        {key: value for key, value in item.items() if key not in ("kind", "apiVersion")} for item in items
    ]


VARIATIONS = {
    "yaml": YAML,
    "compact": json.dumps(listing(*CLUSTER)),
    "key order": json.dumps(reversed_keys(listing(*CLUSTER))),
    "yaml key order": ryaml.dumps(reversed_keys(listing(*CLUSTER))),
    "array": json.dumps(CLUSTER),
    "json lines": "\n".join(map(json.dumps, CLUSTER)),
    "raw lists": as_json(*kindless(NODES), kind="NodeList") + as_json(*kindless(PODS), kind="PodList"),
    "lists without a line between": json.dumps(listing(*NODES)) + json.dumps(listing(*PODS)),
    "documents": "---\n# none\n---\n" + "---\n".join(map(ryaml.dumps, CLUSTER)),
    "appended yaml": ryaml.dumps(listing(*NODES)) + ryaml.dumps(listing(*PODS)),
    "twice": JSON + JSON,
    "prompt": f"me@laptop:~$ kubectl get nodes,pods -A -o json\n{JSON}me@laptop:~$ ",
    "yaml prompt": f"PS C:\\> kubectl get nodes,pods -A -o yaml\n{YAML}PS C:\\> ",
    "warning": f"Warning: v1 Endpoints is deprecated in v1.33+; use EndpointSlice\n{JSON}",
    "yaml warning": f"E0309 10:00:00.1 7 memcache.go:287] couldn't get resource list: metrics: no\n{YAML}",
    "comment": YAML.replace("- apiVersion", "# kubectl get pods\n- apiVersion"),
    "lone equals": YAML + "enum:\n- =\n",
    "fenced": f"```yaml\n{YAML}```\n",
    "other kinds": as_json(
        k.resource("longhorn.io/v1", "Node", "a", spec={"taints": 3}), *CLUSTER, {"kind": "X"}
    ),
    "list in a list": as_json(listing(*NODES), *PODS),
    "nulls": as_json(*(item | {"metadata": item["metadata"] | {"annotations": None}} for item in CLUSTER)),
    **{
        f"{name} {encoding} {newline!r}": text.replace("\n", newline).encode(encoding)
        for name, text in (("json", JSON), ("yaml", YAML))
        for encoding in ("utf-8", "utf-8-sig", "utf-16")
        for newline in ("\n", "\r\n")
    },
}


@pytest.mark.parametrize("content", VARIATIONS.values(), ids=VARIATIONS)
def test_an_ordinary_variation_changes_nothing(given, content):
    clean, varied = given(JSON), given(content)
    assert varied.get(Node, "b").labels["équipe"] == "données"
    assert list(varied.objects()) == list(clean.objects())
    assert (varied.recorded, varied.gaps) == ({"Node": "collected", "Pod": "collected"}, [])


@pytest.mark.parametrize("stage", STAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_recorded_stage_is_stored_whole_and_without_the_canary(stage, given):
    snapshot = read([stage])
    data = stored.dump(snapshot)
    assert snapshot.gaps == []
    assert CANARY.encode() not in gzip.decompress(data)
    assert stored.dump(stored.load(data)) == stored.dump(given(data)) == data


def test_several_files_make_one_snapshot():
    snapshot = read(sorted((INCIDENTS / "idle-but-full" / "5-access-denied").iterdir()))
    assert (snapshot.server_version, snapshot.captured_at.date()) == (
        "v1.33.4",
        datetime(2026, 3, 9, tzinfo=UTC).date(),
    )
    assert [signal.sign for signal in snapshot.all(LogSignal)] == ["identity-denied"]
    assert snapshot.all(IamRole)[0].trust_policy["Statement"]
    assert snapshot.all(PodMetrics)


def test_the_first_stored_format_opens():
    record = {"format": 1, "capturedAt": "2026-03-09T10:00:00Z", "coverage": {"Pod": "partial"}}
    data = gzip.compress(as_json(*CLUSTER, vacancy=record | {"listedIn": {"Pod": ["shop"]}}).encode())
    snapshot = stored.load(data)
    assert snapshot.captured_at == datetime(2026, 3, 9, 10, tzinfo=UTC)
    assert (snapshot.knows(Pod), snapshot.knows(Pod, "shop"), len(snapshot.all(Pod))) == (False, True, 3)


def test_a_stored_snapshot_can_be_completed_by_another_file(given):
    partial = stored.dump(given(as_json(*NODES, *PODS[1:])))
    assert gap_codes(given(partial)) == ["pods-partial"]
    assert gap_codes(given(partial, as_json(*PODS))) == []


def test_secrets_and_other_config_maps_are_not_kept(given):
    private = [
        k.resource("v1", kind, "keys", "shop", data={"status": CANARY}) for kind in ("Secret", "ConfigMap")
    ]
    assert list(given(as_json(*CLUSTER, *private)).objects()) == list(given(JSON).objects())


def test_rendered_manifests_get_a_namespace_and_a_name(given):
    hook = k.job("migrate") | {"metadata": {"generateName": "migrate-", "creationTimestamp": None}}
    text = "".join(
        f"---\n# Source: chart/x.yaml\n{ryaml.dumps(m)}" for m in (k.deployment("web", 2, None), hook)
    )
    snapshot = given(text, namespace="staging")
    assert keys(snapshot, Deployment) + keys(snapshot, Job) == ["staging/web", "staging/migrate-"]


@pytest.mark.parametrize(
    "version",
    [
        '{"clientVersion": {"gitVersion": "v1.29.0"}, "serverVersion": {"gitVersion": "v1.33.4"}}',
        '{"info": {"gitVersion": "v1.33.4"}, "string": "v1.33.4"}',
        "serverVersion:\n  gitVersion: v1.33.4\n",
        "Client Version: v1.29.0\nServer Version: v1.33.4\n",
    ],
)
def test_the_servers_version_is_read(given, version):
    assert given(JSON, version).server_version == "v1.33.4"


def test_top_is_matched_to_pods_by_name(given):
    snapshot = given(JSON, TOP)
    [node], [pod] = snapshot.all(NodeMetrics), snapshot.all(PodMetrics)
    assert (node.name, node.usage) == ("a", {"cpu": "250m", "memory": "1200Mi"})
    assert (pod.key, pod.containers[0].name, pod.containers[0].usage["cpu"]) == ("shop/web", "app", "12m")


@pytest.mark.parametrize("rows", ["POD NAME CPU(cores) MEMORY(bytes)\nweb {} 5m 9Mi", "shop web {} 5m 9Mi"])
def test_top_by_container(given, rows):
    [pod] = given(JSON, "\n".join(rows.format(name) for name in ("app", "proxy"))).all(PodMetrics)
    assert (pod.key, [each.name for each in pod.containers]) == ("shop/web", ["app", "proxy"])


def test_a_kubelet_summary_gives_usage(given):
    stats = {"cpu": {"usageNanoCores": 5_000_000}, "memory": {"workingSetBytes": 1024}}
    pod = {"podRef": {"name": "web", "namespace": "shop"}, "containers": [{"name": "app", **stats}]}
    snapshot = given(JSON, json.dumps({"node": {"nodeName": "a", **stats}, "pods": [pod]}))
    usage = {"cpu": "5000000n", "memory": 1024}
    assert snapshot.get(NodeMetrics, "a").usage == snapshot.all(PodMetrics)[0].containers[0].usage == usage


def matrix(value, **labels):
    metric = {"namespace": "shop", "pod": "web", "container": "app", **labels}
    result = [{"metric": metric, "values": [[100, value], [160, "NaN"]]}]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def test_an_aggregated_series_is_told_by_its_size(given):
    series = given(matrix("0.25"), matrix("104857600")).all(UsageSeries)
    assert {each.resource: each.values for each in series} == {"cpu": (250,), "memory": (104857600,)}


def test_a_raw_cpu_counter_is_refused(refusal):
    assert "query its rate()" in refusal(matrix("9000", __name__="container_cpu_usage_seconds_total"))


def test_only_an_autoscalers_log_in_a_dump_is_read(given):
    def log(pod):
        where = f"logs for container main of pod {pod} ====\n"
        return f'==== START {where}{{\n"kind": "Pod"\n{CRASH}{CANARY}==== END {where}'

    snapshot = given(as_json(*NODES) + log("shop/web") + as_json(*PODS) + log("kube-system/karpenter-1"))
    assert [signal.pod for signal in snapshot.all(LogSignal)] == ["kube-system/karpenter-1"]
    assert len(snapshot.all(Pod)) == 3


def test_a_log_with_nothing_in_it_is_skipped(given):
    assert gap_codes(given(JSON, '{"level":"INFO","message":"started"}\n' * 2)) == ["files-skipped"]


def test_a_collection_records_each_answer(given):
    denied = 'Error from server (Forbidden): limitranges is forbidden: User "me" cannot list\n'
    answers = {
        "nodes": as_json(*NODES),
        "pods": as_json(*PODS[1:]),
        "services": as_json(),
        "limitranges": as_json() + denied,
        "resourcequotas": denied + as_json(),
        "nodepools.karpenter.sh": 'error: the server doesn\'t have a resource type "nodepools"\n',
        "events": "Unable to connect to the server: timeout\n",
    }
    snapshot = given("".join(f"==== vacancy {resource}\n{answer}" for resource, answer in answers.items()))
    assert snapshot.recorded == {
        **dict.fromkeys(["Node", "Pod", "Service"], Coverage.COLLECTED),
        **dict.fromkeys(["LimitRange", "ResourceQuota"], Coverage.FORBIDDEN),
        "NodePool": Coverage.ABSENT,
        "Event": Coverage.UNSEEN,
    }
    assert gap_codes(snapshot) == ["kinds-forbidden", "kinds-failed"]
