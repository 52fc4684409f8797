import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest

from tests.intake.samples import CLUSTER, NODES, PODS, as_json, keys
from vacancy.cluster.logs import LogSignal
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.intake import files, limits
from vacancy.intake.read import read

JSON = as_json(*CLUSTER)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(members, links=()):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
        for name, target in dict(links).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member)
    return buffer.getvalue()


PACKED = {
    "gzip": gzip.compress(JSON.encode()),
    "bzip2": bz2.compress(JSON.encode()),
    "zip": zipped({"a/nodes": as_json(*NODES), "a/pods": as_json(*PODS)}),
    "tar.xz": lzma.compress(tarred({"./dump": JSON})),
    "tar.gz in zip": zipped({"bundle": gzip.compress(tarred({"dump": JSON}))}),
}


@pytest.mark.parametrize("in_memory", [2**20, 300], ids=["in memory", "mapped"])
@pytest.mark.parametrize("content", PACKED.values(), ids=PACKED)
def test_content_decides_the_packing(given, monkeypatch, content, in_memory):
    monkeypatch.setattr(files, "_IN_MEMORY", in_memory)
    assert list(given(content).objects()) == list(given(JSON).objects())


def test_unrelated_files_in_a_bundle_are_skipped_and_counted(given):
    unrelated = {
        "a.md": "# Notes",
        "b.json": '{"broken": ',
        "c.yaml": "kind: [",
        "d": "",
        "e.log.gz": b"\x1f\x8bx",
    }
    [gap] = given(zipped({"dump": JSON, **unrelated})).gaps
    assert gap.summary == "Skipped 5 files with nothing that bears on scheduling: a.md, b.json and 3 more."


def test_a_damaged_list_in_a_bundle_is_not_skipped(refusal):
    message = refusal(zipped({"nodes.json": as_json(*NODES), "x/pods.json": as_json(*PODS)[:-40]}))
    assert message.startswith("file-1/x/pods.json: it is cut short")


def test_a_bundles_secrets_are_never_opened(given):
    places = ["cluster-resources/image-pull-secrets/shop/registry.json", "namespaces/shop/core/secrets.yaml"]
    assert given(tarred({"nodes": as_json(*NODES), **dict.fromkeys(places, JSON)})).all(Pod) == []


def test_a_namespace_called_secrets_is_read(given):
    assert given(tarred({"secrets/pods.json": JSON})).all(Pod)
    assert given(tarred({"cluster-resources/pods/secrets.json": JSON})).all(Pod)


def test_an_older_support_bundle_does_not_state_kinds(given):
    bare = json.dumps([{"metadata": node["metadata"]} for node in NODES])
    assert keys(given(zipped({"b/cluster-resources/nodes.json": bare})), Node) == ["a", "b"]


def test_a_bundles_log_belongs_to_the_pod_in_its_path(given):
    place = "b/cluster-resources/pods/logs/{}/controller-previous.log"
    logs = {place.format(pod): "InvalidIdentityToken" for pod in ("shop/web", "kube-system/karpenter-1")}
    [signal] = given(zipped({"dump": JSON, **logs})).all(LogSignal)
    assert signal.pod == "kube-system/karpenter-1"


def test_an_archive_writes_nothing_and_follows_no_link(save, tmp_path):
    outside = save("outside.json", as_json(*PODS))
    members = {"../escaped.json": as_json(*NODES), str(tmp_path / "absolute.json"): as_json(*NODES)}
    archive = save("inner/bundle", tarred(members, links={"pods.json": str(outside)}))
    assert read([archive]).all(Pod) == []
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {outside, archive}


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_BYTES", 100, "takes the input past the limit of 0.0001 MB"),
        ("MAX_EXPANDED_BYTES", 1000, "expands past the limit"),
        ("MAX_FILES", 1, "past the limit of 1 files"),
        ("MAX_NESTING", 2, "more than 2 levels deep"),
    ],
)
def test_input_past_a_limit_is_refused(refusal, monkeypatch, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    assert words in refusal(PACKED["tar.gz in zip"])


def test_a_decompression_bomb_is_refused_long_before_the_size_limit(refusal):
    assert "expands past the limit" in refusal(bz2.compress(bytes(2**24)) * 1000)
