from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from tests import build
from tests.lab import objects as k
from tests.review.telling import at, node, recorded, series_of, workload
from vacancy.cluster import serial
from vacancy.cluster.pod import ALL_CONTAINERS
from vacancy.cluster.snapshot import Coverage
from vacancy.timeline.clock import Clock, between, duration
from vacancy.timeline.contrast import contrast
from vacancy.timeline.digest import Digest

WEB = workload(("a", ""), cpu="1")


def changes(before, after):
    return [
        row.sentence for row in contrast(*series_of({"09:00": before, "10:00": after}).observations).changes
    ]


def revised(*revisions):
    """A Deployment whose ReplicaSets are (revision, creation time, CPU request)."""
    deployment, template = workload(("a", ""))[:2]
    return [deployment] + [
        template
        | {
            "metadata": template["metadata"]
            | {
                "name": f"web-{cpu}",
                "creationTimestamp": at(created).isoformat(),
                "annotations": {"deployment.kubernetes.io/revision": str(number)},
            },
            "spec": {"template": k.template("web", cpu=cpu)},
        }
        for number, created, cpu in revisions
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([node("a")], [node("a") | {"spec": {"unschedulable": True}}], "Node a was cordoned."),
        ([node("a")], [node("a", taints=[k.taint("gpu")])], "Node a gained the taint gpu:NoSchedule."),
        ([node("a")], [node("a", cpu="2")], "Node a went from 4 CPU to 2 CPU."),
        (
            [node("a")],
            [node("a"), [node(f"n{n}", "09:30") for n in range(9)]],
            "9 nodes joined in eu-west-1a.",
        ),
        (
            [node("a"), node("b", zone="eu-west-1c")],
            [node("a")],
            "Node b went away. That left eu-west-1c with no working node.",
        ),
        (
            [k.budget("web", minAvailable="100%")],
            [k.budget("web", maxUnavailable=1)],
            "PodDisruptionBudget web in shop was changed from minAvailable: 100% to maxUnavailable: 1.",
        ),
        (
            [node("a"), WEB],
            [node("a"), workload((None, "09:30"), cpu="1")],
            "web went from 1 of 1 ready to 0 of 1.",
        ),
        (
            revised((1, "01:00", "1")),
            revised((1, "01:00", "1"), (2, "09:30", "2")),
            "Revision 2 of web was released. It changed each pod's requests from 1 CPU to 2 CPU.",
        ),
        (
            revised((1, "01:00", "1"), (2, "08:00", "2")),
            revised((2, "08:00", "2"), (3, "01:00", "1")),
            "web was rolled back to revision 1. It changed each pod's requests from 2 CPU to 1 CPU.",
        ),
    ],
)
def test_each_kind_of_change_is_told(before, after, expected):
    assert changes(before, after) == [expected]


def test_a_kind_that_was_not_collected_has_neither_come_nor_gone():
    assert changes([node("a"), WEB, k.budget("web", minAvailable=1)], [node("a")]) == []
    assert changes([node("a")], [node("a"), WEB, k.budget("web", minAvailable=1)]) == []


@pytest.mark.parametrize(
    ("words", "terms"),
    [
        ("default requests of 1 CPU and 1Gi memory", {"default requests": "1 CPU and 1Gi memory"}),
        ("no default requests", {"default requests": "none"}),
        ("pods=50, requests.cpu=4 and services=1", {"pods": "50", "requests.cpu": "4", "services": "1"}),
        ("a=1, b=1 and 7 more", None),
        ("minAvailable: 90%", {"minAvailable": "90%"}),
        ("2 to 10 replicas", {"replicas": "2 to 10"}),
        ("a maximum of 38 nodes", {"maximum": "38 nodes"}),
        ("trusting no service account", {"trust": "no service account"}),
        (
            "no limit; zone In a, b; gpu Exists; taint team=ml:NoSchedule",
            {"limit": "none", "zone": "In a, b", "gpu": "Exists", "taints": "team=ml:NoSchedule"},
        ),
    ],
)
def test_a_setting_that_the_first_release_stored_in_words_can_still_be_compared(words, terms):
    digest = serial.convert({"settings": {"NodePool/a": {"value": words}}}, Digest)
    assert digest.settings["NodePool/a"].terms == terms


def test_a_snapshot_does_not_differ_from_itself():
    for seen in recorded("idle-but-full").observations:
        found = contrast(seen, seen)
        assert (found.changes, found.appeared, found.cleared) == ([], [], [])


@pytest.mark.parametrize(
    ("minutes", "words"),
    [
        (0.5, "less than a minute"),
        (39, "39 minutes"),
        (59.9, "1 hour"),
        (95, "1 hour 35 minutes"),
        (2885, "2 days"),
    ],
)
def test_durations(minutes, words):
    assert duration(timedelta(minutes=minutes)) == words


def test_a_duration_is_as_uncertain_as_its_ends():
    assert between(timedelta(minutes=10), timedelta(minutes=40)) == "between 10 minutes and 40 minutes"


def test_a_time_on_another_local_day_carries_its_date():
    clock = Clock(ZoneInfo("Asia/Tokyo"), at("14:00"))
    assert (clock.time(at("14:30")), clock.time(at("15:30")), clock.zone_name) == (
        "23:30",
        "00:30 on 10 March",
        "JST",
    )


def test_a_rollouts_revisions_are_told_as_a_deployments_are():
    def rollout(*revisions):
        deployment, *replica_sets = revised(*revisions)
        made = deployment | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
        return [made, *(build.owned(each, made) for each in replica_sets)]

    [change] = changes(rollout((1, "01:00", "1")), rollout((1, "01:00", "1"), (2, "09:30", "2")))
    assert change.startswith("Revision 2 of web was released.")


def test_a_workload_that_only_pasted_events_name_has_not_changed():
    stand_in = k.resource("apps/v1", "Deployment", "web", "shop")
    series = series_of({"09:00": [node("a"), workload(("a", ""), ("a", ""), cpu="1")]})
    series.add(
        "10:00", build.snapshot(stand_in, captured_at=at("10:00"), recorded={"Deployment": Coverage.PARTIAL})
    )
    assert contrast(*series.observations).changes == []


def test_pods_that_a_nodes_table_lists_do_not_show_that_none_waits():
    tabled = k.resource(
        "v1", "Pod", "web-0", "shop", spec={"nodeName": "a", "containers": [{"name": ALL_CONTAINERS}]}
    )
    series = series_of({"09:00": [node("a"), WEB], "10:00": [node("a"), tabled]})
    figures = contrast(*series.observations).figures
    assert {("Pods with no node", "0", "unknown"), ("Problems", "0", "unknown")} <= set(figures)
