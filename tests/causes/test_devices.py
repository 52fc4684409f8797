"""Why a pod does not get its devices, and what would give it them."""

import re

import pytest

from tests import build
from tests.build import running
from tests.causes.checks import Result, diagnosed
from tests.corpus import DEVICES
from tests.lab import device_objects as d
from tests.lab import objects as k
from vacancy.capacity.rollup import rollup
from vacancy.cluster import serial
from vacancy.cluster.snapshot import Coverage
from vacancy.cluster.voice import PAST, Voice
from vacancy.findings.finding import Finding
from vacancy.review.analysis import analyse
from vacancy.review.wells.packing import pack
from vacancy.review.wells.view import View, board

A = d.ATTRIBUTES
GPU = "nvidia.com/gpu"
COLLECTED = dict.fromkeys(("ResourceClaim", "ResourceSlice", "ResourceClaimTemplate"), Coverage.COLLECTED)


def node(name, devices, **options):
    return [k.node(name, **options), d.resource_slice(name, devices)]


def holder(name, node, *indexes, namespace="training", **spec):
    objects = build.deployed(k.deployment(name, 1, namespace, **spec), node)
    return [
        *objects,
        d.allocated(name, node, [f"gpu-{i}" for i in indexes], f"{name}-0", namespace=namespace),
    ]


def wanting(*asks, replicas=1, constraints=(), **spec):
    workload = k.deployment("job", replicas, resourceClaims=d.from_template("want"), **spec)
    return [d.template("want", *asks, constraints=constraints), *build.deployed(workload, *[None] * replicas)]


def snapshot(*objects, version="v1.36.2"):
    return build.snapshot(
        d.device_class(extendedResourceName=GPU), *objects, version=version, recorded=COLLECTED
    )


def why(*objects):
    return Result(snapshot(*objects)).of("job")


def all_held(**spec):
    large = [
        *node("a", d.gpus(8)),
        *node("b", d.gpus(6)),
        *holder("llama", "a", *range(8)),
        *holder("bert", "b", *range(6)),
    ]
    return [*large, *node("c", d.gpus(4, "16Gi")), k.node("cpu"), *wanting(d.ask(2, d.LARGE), **spec)]


def test_it_says_who_holds_the_devices_and_what_rules_out_the_rest():
    [finding] = why(all_held()).values()
    assert finding.summary == (
        "job needs 2 gpu devices with memory >= 80Gi; 14 match, all held, 8 of them by training/llama. "
        "Of the class's devices, that selector rules out 4."
    )
    assert "llama" not in finding.cause.summary(Voice(involved=frozenset()))


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        (all_held(priority=9), "never preempts for devices"),
        (
            [
                *node("a", d.gpus(2)),
                *node("b", d.gpus(2)),
                *holder("x", "a", 0),
                *holder("y", "b", 0),
                *wanting(d.ask(2)),
            ],
            "4 match and 2 are free, at most 1 on one node",
        ),
        (
            [
                *node("a", d.gpus(1)),
                d.allocated("old", "a", ["gpu-0"]),
                *wanting(d.ask()),
                running(k.pod("x"), "a"),
            ],
            "held by claims with no running pod",
        ),
        ([*node("a", d.gpus(4)), *node("b", d.gpus(4)), *wanting(d.ask(8))], "no node has more than 4"),
        ([k.node("a"), *wanting(d.ask())], "no driver publishes any"),
        (
            [
                *node("a", d.gpus(1)),
                k.node("b", labels={"x": "y"}),
                *wanting(d.ask(), nodeSelector={"x": "y"}),
            ],
            "only a can meet its claim",
        ),
        (
            [
                *node("a", d.gpus(2)),
                *wanting(d.ask(2), constraints=[{"matchAttribute": f"{d.DRIVER}/index"}]),
            ],
            f"needs devices with the same {d.DRIVER}/index",
        ),
        ([*node("a", d.gpus(1)), *wanting(d.ask(), d.ask())], "its other requests together"),
    ],
)
def test_each_way_of_lacking_devices_has_its_own_words(objects, words):
    assert words in why(objects)["insufficient-devices"].summary


def test_nodes_without_devices_are_no_cause_when_the_one_with_a_free_device_is_full():
    objects = [*node("a", d.gpus(1)), running(k.pod("big", cpu="4"), "a"), k.node("b"), *wanting(d.ask())]
    assert list(why(objects)) == ["insufficient-resource"]


def test_a_failing_selector_is_the_only_cause():
    found = why(node("a", d.gpus(1)), k.node("b"), wanting(d.ask(1, f"{A}.model == 'A100'")))
    assert list(found) == ["device-request-error"]
    assert "fails on a with “no such key: model”" in found["device-request-error"].summary


def test_a_shared_claim_leads_to_what_blocks_its_node():
    first = running(k.pod("first", cpu="4", resourceClaims=d.named("shared")), "a")
    claim, job = (
        d.allocated("shared", "a", ["gpu-0"], "first"),
        k.pod("job", resourceClaims=d.named("shared")),
    )
    found = why(node("a", d.gpus(1)), node("b", d.gpus(1)), first, claim, job)
    assert found["device-claim-elsewhere"].because == [found["insufficient-resource"].id]


def test_a_claim_that_was_never_made_points_to_a_quota_on_devices():
    *objects, pod = wanting(d.ask())
    pod["metadata"]["uid"] = "1"
    quota = k.quota({"gpu.deviceclass.resource.k8s.io/devices": "0"})
    assert "limits devices" in why(node("a", d.gpus(1)), objects, pod, quota)["device-claim-missing"].summary


def test_a_kubelet_feature_and_a_csi_driver_are_causes():
    assert list(why(k.node("a"), k.pod("job", hostNetwork=True, hostUsers=False))) == ["node-feature"]
    driver = k.resource(
        "storage.k8s.io/v1", "CSIDriver", k.DRIVER, spec={"preventPodSchedulingIfMissing": True}
    )
    storage = [driver, k.csi_node("gone"), k.storage_class(), k.claim("data")]
    assert list(why(k.node("a"), storage, k.pod("job", claims=["data"]))) == ["volume-driver-missing"]


def test_an_extended_resource_that_a_class_serves_is_held_devices_and_a_new_node_brings_more():
    limits = {"resources": {"limits": {GPU: 2}}}
    waiting = build.deployed(k.deployment("job", 9, **limits), *[None] * 9)
    report = analyse(
        snapshot(node("a", d.gpus(4)), k.node("b"), holder("llama", "a", 0, 1, 2, **limits), waiting)
    ).report
    assert {each.code for each in report.causes} == {"insufficient-devices"}
    first = report.remedies[0]
    assert (first.proven, [(each.like, each.count) for each in first.add_nodes]) == (True, [("a", 5)])
    assert GPU not in report.cluster.resources


def test_a_crowd_gets_nodes_with_the_one_kind_of_device_that_suits_it_all():
    sizes = [d.LARGE.replace("80Gi", f"{size}Gi") for size in (10, 80)]
    objects = [*node("small", d.gpus(4, "16Gi"), cpu="64"), *node("large", d.gpus(4), cpu="64")]
    for index in range(16):
        workload = k.deployment(f"job-{index}", 4, resourceClaims=d.from_template(f"want-{index}"))
        objects += [
            d.template(f"want-{index}", d.ask(2, sizes[index % 2])),
            *build.deployed(workload, *[None] * 4),
        ]
    holders = [*holder("x", "small", *range(4)), *holder("y", "large", *range(4))]
    first = analyse(snapshot(objects, holders)).report.remedies[0]
    assert (first.proven, [each.like for each in first.add_nodes]) == (True, ["large"])


def test_totals_history_and_the_node_view_count_devices():
    analysis = analyse(snapshot(all_held()))
    totals = analysis.report.cluster.resources[f"{d.DRIVER}/devices"]
    assert (totals.allocatable, totals.requested, totals.largest_free) == (18, 14, 4)
    figures = rollup(analysis.cluster)
    assert (
        figures.cluster.resources["gpu"].free,
        figures.namespaces["training"].resources["gpu"].requested,
    ) == (4, 14)
    drawn = board(pack(analysis.cluster, analysis.shapes), View(shape=0))
    assert drawn.headline.startswith(f"job needs 2 {d.DRIVER} devices and overshoots 2 nodes by at least 2")
    assert [(block.label, block.request) for block in drawn.wells[0].blocks] == [("llama", 8)]


@pytest.mark.parametrize("path", sorted(DEVICES.glob("*2.json.gz")), ids=lambda path: path.name)
def test_recorded_clusters_get_chains_that_can_be_stored_shared_and_told_later(path, tmp_path):
    (tmp_path / path.name).symlink_to(path)
    findings = [each for each in diagnosed(tmp_path).causes if "device" in each.code]
    assert len({each.code for each in findings}) == 5
    for finding in findings:
        assert serial.from_json(serial.to_json(finding), Finding).cause == finding.cause
        assert not re.search(r"probe-|holder-|device\.", finding.cause.summary(Voice(involved=frozenset())))
        assert not re.search(r" (is|are|has|needs|cannot|does) ", finding.cause.clause(PAST))
