import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import build
from tests.autoscaler import manifests as m
from tests.lab import objects as k
from vacancy.autoscaler.cluster_autoscaler.groups import lists_groups
from vacancy.autoscaler.cluster_autoscaler.membership import members
from vacancy.autoscaler.cluster_autoscaler.status import GroupStatus, read_status
from vacancy.cluster.autoscaling import ConfigMap, StatusData
from vacancy.cluster.meta import Metadata
from vacancy.cluster.node import Node

TEXT = """\
Cluster-autoscaler status at 2026-03-02 09:15:04.12 +0100 CET:
Cluster-wide:
  Health:      Healthy (ready=9 unready=0 (resourceUnready=0) notStarted=0 registered=9 longUnregistered=0)
               LastProbeTime:      2026-03-02 08:15:03.9 +0000 UTC m=+912.44
  ScaleUp:     NoActivity (ready=9 registered=9)

NodeGroups:
  Name:        web
  Health:      Healthy (ready=4 unready=1 (resourceUnready=0) notStarted=2 longNotStarted=0 registered=7 \
longUnregistered=1 cloudProviderTarget=8 (minSize=1, maxSize=9))
  ScaleUp:     Backoff (ready=4 cloudProviderTarget=8)

  Name:        batch
  Health:      Unhealthy (ready=0 cloudProviderTarget=0 (minSize=0, maxSize=3))
"""
SORTED = """\
autoscalerStatus: Running
nodeGroups:
  - health:
      cloudProviderTarget: 3
      maxSize: 9
      nodeCounts: {registered: {ready: 1, total: 2, unready: {total: 1}}}
      status: Unhealthy
    name: web
    scaleUp:
      backoffInfo: {errorCode: timeout}
      status: Backoff
"""


def read(text):
    return read_status(ConfigMap(metadata=Metadata("cluster-autoscaler-status"), data=StatusData(text)))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_text_form(newline):
    status = read(TEXT.replace("\n", newline))
    web, batch = status.groups
    assert (status.time, status.healthy) == (datetime(2026, 3, 2, 8, 15, 4, tzinfo=UTC), True)
    assert web == GroupStatus("web", status.source, True, "Backoff", 4, 2, 7, 1, 8, 1, 9)
    assert (batch.healthy, batch.registered, batch.maximum) == (False, None, 3)


def test_the_yaml_form_with_a_wrapped_error():
    text = m.status(m.group("web", 2, 9, 1, 3, "Backoff", error="'out of\n        cores'"))["data"]["status"]
    status = read(text)
    error = "OutOfResource: out of cores"
    assert status.time == m.NOW
    assert status.groups == (
        GroupStatus(m.group_id("web"), status.source, True, "Backoff", 2, 0, 2, 0, 3, 1, 9, error),
    )


def test_the_yaml_form_with_its_keys_sorted():
    (group,) = read(SORTED).groups
    assert group == GroupStatus("web", group.source, False, "Backoff", 1, 0, 2, 0, 3, 0, 9, "timeout")


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda status: json.dumps(status, indent=2, sort_keys=True),
        lambda status: yaml.safe_dump(status, default_flow_style=True, width=999),
        lambda status: "".join(f"{key}: {json.dumps(value)}\n" for key, value in status.items()),
    ],
)
def test_flow_style_reads_as_block_style_does(write):
    groups = (
        m.group("web", 2, 9, 1, 3, "Backoff", error="'errors: [{name: CPUS}], status: 500'"),
        m.group("batch", 1, 4),
    )
    text = m.status(*groups)["data"]["status"]
    block, flow = (
        read(text),
        read(write(yaml.load(text, yaml.BaseLoader) | {"nodeGroups": yaml.safe_load(text)["nodeGroups"]})),
    )
    assert len(block.groups) == 2 and block.groups[0].error.endswith("[{name: CPUS}], status: 500")
    assert [replace(each, source=None) for each in flow.groups] == [
        replace(each, source=None) for each in block.groups
    ]


@pytest.mark.parametrize(
    ("groups", "known"),
    [("[]", True), ("null", True), ("", True), ("<cut>", False), ("[{name: web, hea", False)],
)
def test_groups_that_cannot_be_read_are_not_taken_for_none(groups, known):
    assert lists_groups([read(f"autoscalerStatus: Running\nnodeGroups: {groups}\n")]) == known


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, len(TEXT)), st.integers(0, len(TEXT)))
def test_an_abridged_status_never_invents_a_maximum(start, end):
    lines = (
        TEXT[:start].splitlines(keepends=True)[:-1] + TEXT[max(start, end) :].splitlines(keepends=True)[1:]
    )
    assert {group.maximum for group in read("".join(lines)).groups} <= {None, 3, 9}


@pytest.mark.parametrize(
    ("group", "name", "labels", "annotations"),
    [
        (m.group_id("web"), "n", {m.GROUP: "web"}, {}),
        ("eksctl-c-nodegroup-web-NodeGroup-1A2B", "n", {"alpha.eksctl.io/nodegroup-name": "web"}, {}),
        ("web.c.k8s.local", "n", {"kops.k8s.io/instancegroup": "web"}, {}),
        ("aks-web-12345678-vmss", "n", {"agentpool": "web"}, {}),
        ("https://x.example/zones/z-a/instanceGroups/gke-c-web-1a2b-grp", "gke-c-web-1a2b-x9z1", {}, {}),
        ("MachineDeployment/ns/md-0", "n", {}, {"cluster.x-k8s.io/machine": "md-0-7xk2p-q8w4z"}),
        ("MachineSet/ns/w-1a", "n", {}, {"machine.openshift.io/machine": "ns/w-1a-q8w4z"}),
        ("1c9f-77", "n", {"doks.digitalocean.com/node-pool-id": "1c9f-77"}, {}),
        ("cpx31", "cpx31-5f3a9c", {}, {}),
    ],
)
def test_nodes_are_matched_to_their_group(group, name, labels, annotations):
    own = k.node(name, labels=labels)
    own["metadata"]["annotations"] = annotations
    nodes = build.snapshot(own, k.node("x", labels={m.GROUP: "web-large"})).all(Node)
    assert members([GroupStatus(group)], nodes) == {group: [nodes[0]]}


def test_an_opaque_name_is_matched_only_if_its_size_is_unique():
    nodes = build.snapshot(
        [k.node(name, labels={m.GROUP: name[0]}) for name in ("a1", "a2", "b1", "c1")]
    ).all(Node)
    groups = [GroupStatus(f"asg{n}", registered=size) for n, size in enumerate((2, 1, 1))]
    assert [len(found) for found in members(groups, nodes).values()] == [2, 0, 0]
