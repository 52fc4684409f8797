"""Lists long enough to be decoded a batch at a time."""

import json
import re

import pytest

from tests.build import running
from tests.intake.samples import NODES, as_json, keys, listing
from tests.lab import objects as k
from vacancy.cluster.pod import Pod
from vacancy.intake import batches, stored

BATCH_BYTES = 2**14
PODS = [running(k.pod(f"web-{index}", f"team-{index % 2}"), "ab"[index % 2]) for index in range(600)]
# Nested objects that start as items do.
DECOYS = {"decoys": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "decoy"}}] * 3}
LAYOUTS = {
    "kubectl": lambda value: json.dumps(value, indent=4),
    "windows": lambda value: json.dumps(value, indent=2).replace("\n", "\r\n"),
    "tabs": lambda value: json.dumps(value, indent="\t"),
    "spaced": json.dumps,
    "an item a line": lambda value: re.sub(r'(\[|, ?)(?=\{"apiVersion")', "\\1\n", json.dumps(value)),
    "compact": lambda value: json.dumps(value, separators=(",", ":")),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", BATCH_BYTES)


def names(pods):
    return sorted(f"{pod['metadata']['namespace']}/{pod['metadata']['name']}" for pod in pods)


@pytest.mark.parametrize("write", LAYOUTS.values(), ids=LAYOUTS)
def test_every_item_is_read_once_and_never_all_at_once(given, write):
    text = write(listing(*NODES, *(pod | DECOYS for pod in PODS)))
    cut = []
    rest = batches.LongList.of(memoryview(text.encode())).consume(cut.append)
    assert max(map(len, [*cut, rest])) < 2 * BATCH_BYTES < len(text)
    snapshot = given(text)
    assert (keys(snapshot, Pod), snapshot.knows(Pod)) == (names(PODS), True)


def test_unusual_items_between_ordinary_ones(given):
    others = [k.resource("longhorn.io/v1", "Node", "c"), k.resource("v1", "Secret", "keys", "shop"), None]
    snapshot = given(as_json(*NODES, *PODS[:300], *others, *PODS[300:]))
    assert len(list(snapshot.objects())) == len(NODES + PODS)


@pytest.mark.parametrize("write", LAYOUTS.values(), ids=LAYOUTS)
def test_lists_that_follow_or_hold_one_another(given, write):
    halves = [listing(*PODS[:300]), listing(*PODS[300:])]
    for text in ("\n".join(map(write, halves)), write(halves), write(listing(*halves))):
        assert keys(given(text), Pod) == names(PODS)


def test_a_stored_snapshot_keeps_its_record(given):
    snapshot = given(as_json(*NODES, *PODS))
    again = given(stored.dump(snapshot))
    assert (list(again.objects()), again.recorded) == (list(snapshot.objects()), snapshot.recorded)


def test_damage_is_reported_where_it_is(refusal):
    text = as_json(*PODS)
    at = text.index('"web-400"')
    line = text.count("\n", 0, at) + 1
    assert f"at line {line:,}" in refusal(f"{text[:at]}?{text[at:]}")
    assert "cut short" in refusal(text[:at])
