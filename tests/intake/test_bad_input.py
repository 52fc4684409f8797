import gzip
import os
import random

import pytest
import ryaml

from tests.build import running
from tests.corpus import CANARY, INCIDENTS
from tests.intake.samples import (
    CLUSTER,
    NODE_DESCRIPTION,
    NODES,
    POD_DESCRIPTION,
    PODS,
    TOP,
    as_json,
    listing,
)
from tests.intake.test_files import tarred, zipped
from tests.lab import objects as k
from vacancy.cluster.errors import InvalidInput
from vacancy.intake import limits, stored
from vacancy.intake.read import read

JSON, YAML = as_json(*CLUSTER), ryaml.dumps(listing(*CLUSTER))
ALIASES = "kind: Pod\na0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)
)
FUZZ_ROUNDS = int(os.environ.get("VACANCY_TEST_FUZZ", 150))

BAD = {
    "is empty": " \n",
    "is not Kubernetes data": '{"name": "left-pad", "items": {"a": 1}}',
    "is not text": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "cut short: the JSON": JSON[:900],
    "cut short: the list": YAML[: YAML.rindex("- apiVersion")],
    "cannot be unpacked: it is cut short": gzip.compress(JSON.encode())[:-30],
    "cut short: node gpu-1 lists 1 of its pods": NODE_DESCRIPTION[: NODE_DESCRIPTION.index("  ml ")],
    "cut short: pod api-7d9c-x2k4q": POD_DESCRIPTION[: POD_DESCRIPTION.index("Volumes:")],
    "not valid JSON: expected ',' or '}', at line 3": JSON.replace('"v1",', '"v1"', 1),
    "undefined alias.": f"kind: Pod\nkey: *{CANARY}\n",
    "render the template first": "kind: Pod\nspec: {{ .Values.spec }}\n",
    "not allowed in this context, at line 3": f"kind: Pod\nspec:\n  key: {CANARY}: [\n",
    "Pod shop/web: '2 cores' is not a valid quantity": as_json(k.pod("web", cpu="2 cores")),
    "at `spec.replicas`": as_json(k.deployment("web", "three")),
    "a Node has no metadata.name": as_json({"kind": "Node"}),
    "kind 'node' must be spelled Node": JSON.replace('"Node"', '"node"', 1),
    "not UTF-8": JSON.encode("cp1252"),
    "with -o json": "NAME   READY   STATUS    RESTARTS   AGE\nweb    0/1     Pending   0          5m\n",
    "holds an error from kubectl": "The connection to the server localhost:8080 was refused\n",
    "every kubectl command in it failed": "==== vacancy pods\nUnable to connect to the server: timeout\n",
    "no kind of object that bears": ryaml.dumps(k.resource("v1", "Secret", "keys")),
    "found no nodes, pods": as_json(),
    "a later release": as_json(*NODES, vacancy={"format": 99, "coverage": []}),
    "nested too deeply": '{"kind": "Pod", "x": ' + "[" * 100_000,
    "aliases or nesting expand": ALIASES,
}


@pytest.mark.parametrize(("cause", "content"), BAD.items(), ids=BAD)
def test_bad_input_gets_one_line_with_the_file_and_the_cause(refusal, cause, content):
    message = refusal(content)
    assert message.startswith("file-1")
    assert cause in message
    assert message.isprintable()
    assert CANARY not in message


def test_the_bad_file_among_several_is_named(refusal):
    assert refusal(JSON, "").startswith("file-2 is empty")


def test_a_missing_file(tmp_path):
    with pytest.raises(InvalidInput, match=r"nodes\.json cannot be read: No such file"):
        read([tmp_path / "nodes.json"])


def test_a_name_cannot_drive_the_terminal(refusal):
    assert refusal(as_json(k.pod("\x1b[2J\nweb", cpu="x"))).isprintable()


def test_large_yaml_is_pointed_to_json(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_YAML_BYTES", 100)
    assert "with -o json" in refusal(YAML)


def system(uid):
    return k.resource("v1", "Namespace", "kube-system", metadata={"uid": uid})


ELSEWHERE = [running(k.pod(f"app-{n}"), "z") for n in range(3)]
TWO_CLUSTERS = {
    "uid of namespace kube-system": (as_json(system("1"), *NODES), as_json(system("2"), *PODS)),
    "share none": (JSON, as_json(k.node("z"), *ELSEWHERE)),
    "nodes such as z": (as_json(*NODES), as_json(*ELSEWHERE)),
    "Kubernetes version": (f"{JSON}Server Version: v1.30.1\n", "Server Version: v1.33.4\n"),
}


@pytest.mark.parametrize(("reason", "contents"), TWO_CLUSTERS.items(), ids=TWO_CLUSTERS)
def test_files_of_two_clusters_are_refused(refusal, reason, contents):
    message = refusal(*contents)
    assert message.startswith("file-1 and file-2 come from different clusters")
    assert reason in message


def test_two_moments_of_one_cluster_are_refused():
    with pytest.raises(InvalidInput, match="one cluster at two moments"):
        read([INCIDENTS / "limitrange-rollout"])


def test_one_cluster_split_anyhow_is_accepted(given):
    for cut in range(1, len(CLUSTER)):
        assert len(list(given(as_json(*CLUSTER[:cut]), as_json(*CLUSTER[cut:])).objects())) == len(CLUSTER)


SEEDS = {
    "json": JSON.encode(),
    "yaml": YAML.encode(),
    "describe": f"$ kubectl describe node\n{NODE_DESCRIPTION}\n{POD_DESCRIPTION}{TOP}".encode(),
    "collection": f"==== vacancy pods\n{JSON}==== START logs for container karpenter of pod a ====".encode(),
    "zip": zipped({"pods.json": JSON}),
    "tar": gzip.compress(tarred({"pods.json": JSON}), mtime=0),
}
SPLICES = [
    b"\n",
    b" ",
    b":",
    b"{",
    b"}",
    b'"',
    b"null",
    b"[]",
    b"-1",
    b"9" * 30,
    b"1e999",
    b"\xff",
    b"Name: x\n",
]


def mutated(data, dice):
    for _ in range(dice.randint(1, 4)):
        at, other = dice.randrange(len(data) + 1), dice.randrange(len(data) + 1)
        inserted = dice.choice([b"", dice.choice(SPLICES), data[other : other + 40], dice.randbytes(1)])
        data = data[:at] + inserted + data[at + dice.choice([0, len(inserted), 1, 30]) :]
    return data


@pytest.mark.parametrize("form", SEEDS)
def test_damaged_input_is_read_or_refused_and_never_crashes(given, form):
    dice = random.Random(form)
    for _ in range(FUZZ_ROUNDS // (10 if form == "yaml" else 1)):  # each YAML read starts a process
        try:
            data = stored.dump(given(mutated(SEEDS[form], dice)))
        except InvalidInput as error:
            assert str(error).startswith("file-1")
        else:
            assert stored.dump(stored.load(data)) == data


def _with(path, value):
    pod = k.pod("web")
    part, key = path.split(".")
    return as_json(pod | {part: pod[part] | {key: value}})


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("metadata.labels", {"a": "x" * 318}, "more than 317 characters"),
        ("metadata.name", "x" * 1000, "more than 317 characters"),
        ("spec.nodeSelector", {"x" * 1000: "a"}, "more than 317 characters"),
        ("spec.nodeSelector", dict.fromkeys(map(str, range(2_001)), "x"), "limit of 2000 entries"),
        ("spec.tolerations", [{"operator": "x" * 3_000}] * 1_100, "limit of 3 MiB"),
        ("spec.containers", [{"name": "c"}] * 2_001, "limit of 2000 entries"),
        ("spec.topologySpreadConstraints", [{"topologyKey": "k"}] * 2_001, "limit of 2000 entries"),
        ("spec.overhead", dict.fromkeys(map(str, range(2_001)), "1"), "limit of 2000 entries"),
        ("spec.priority", 10**30, "spec.priority"),
        ("spec.priority", 2**31, "above 2147483647"),
        ("spec.priority", -(2**31) - 1, "below -2147483648"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_the_api_server_would_refuse_is_refused(refusal, path, value, words):
    said = refusal(_with(path, value))
    assert words in said
    assert "Pod shop/" in said


def test_large_fields_that_are_not_kept_do_not_count(given):
    assert len(list(given(_with("metadata.annotations", {"note": "x" * 2**22})).objects())) == 1
