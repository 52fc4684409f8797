"""A control plane that stops, a zone that is lost, and pods that their controller does not replace."""

import contextlib
import json
import signal
from datetime import UTC, datetime, timedelta

from tests.causes.checks import diagnosed
from tests.causes.test_deeper import codes, later, remedies
from tests.lab import objects as k
from tests.lab.controlplane import wait_for
from tests.remedies.test_on_a_real_cluster import shell
from vacancy.causes.leases import Lapse
from vacancy.cluster.voice import PRESENT
from vacancy.intake.read import read
from vacancy.review.analysis import analyse


@contextlib.contextmanager
def frozen(stage, program):
    (process,) = (each for each in stage._processes if each.args[0].name == program)
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def with_leases(folder, **minutes_ago):
    """The stage elects no leaders, so its Leases are written here."""
    leases = []
    for name, minutes in minutes_ago.items():
        spec = {"renewTime": (datetime.now(UTC) - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")}
        leases.append(
            k.resource(
                "coordination.k8s.io/v1",
                "Lease",
                f"kube-{name}".replace("_", "-"),
                "kube-system",
                {"uid": name},
                spec=spec,
            )
        )
    (folder / "leases.json").write_text(json.dumps({"items": leases}))
    return folder


def test_a_pod_placed_by_hand_does_not_vouch_for_the_scheduler(stage, tmp_path):
    stage.add(k.node("a"), k.service("unused"))  # which makes the namespace
    with frozen(stage, "kube-scheduler"):
        for each in (k.deployment("web"), k.deployment("api"), k.pod("by-hand", nodeName="a")):
            stage.create(each)
        wait_for(lambda: len(stage.unplaced()) == 2)
        folder = stage.dump(tmp_path)
    assert diagnosed(folder).codes == {"fits-now"}
    (problem,) = later(folder, minutes=11).problems[:1]
    assert {ref.name for ref in problem.workloads} == {"web", "api"}
    assert "kube-scheduler, is not working" in problem.why[0]
    assert diagnosed(with_leases(folder, scheduler=0, controller_manager=0)).codes == {"fits-now"}
    assert "last renewed" in diagnosed(with_leases(folder, scheduler=9)).problems[0].why[0]
    assert "holds no Lease" in diagnosed(with_leases(folder, controller_manager=0)).problems[0].why[0]


def test_a_lease_renewed_in_another_time_zone_is_told_in_utc():
    lapse = Lapse(datetime.fromisoformat("2026-03-01T12:00:00+02:00"), leaseless=False, pod="")
    assert "2026-03-01 10:00 UTC" in lapse.words(PRESENT)


def test_a_workload_that_no_controller_serves_is_reported(stage, tmp_path):
    stage.add(k.node("a"), k.deployment("old"))
    with frozen(stage, "kube-controller-manager"):
        stage.create(k.deployment("web"))
        stage.create(k.job("once"))
        folder = stage.dump(tmp_path)
    assert [each.expected for each in diagnosed(folder).problems] == [True, True]
    assert [each.is_fault for each in later(folder, minutes=2).problems] == [True, True]
    result = diagnosed(with_leases(folder, controller_manager=9))
    assert len(result.problems) == 1
    assert codes(result, "web") == codes(result, "once") == {"not-created", "controller-manager-down"}


def test_a_lost_zone_is_one_problem_and_the_first(stage, look, tmp_path):
    lost, kept = k.ZONES[:2]
    stage.add([k.node(f"{lost}-{index}", zone=lost) for index in range(2)], k.stateful_set("db"))
    stage.add([k.node(f"{kept}-{index}", zone=kept) for index in range(2)])
    stage.add(
        [k.deployment(name, 4, topologySpreadConstraints=k.spread(name)) for name in ("web", "api")],
        k.deployment("typo", nodeSelector={"disk": "nvem"}),
        k.service("typo"),
    )
    stage.fail_node(f"{lost}-0")
    assert not any("Zone" in each.impact for each in look().problems)
    stage.fail_node(f"{lost}-1")
    for node in (f"{lost}-0", f"{lost}-1"):
        stage.kubectl("delete", "pods", "-A", f"--field-selector=spec.nodeName={node}", "--wait=false")
    stage.settle()
    result = look()
    zone, _ = result.problems
    assert zone.impact.startswith(f"Zone {lost} is down: 3 workloads are affected")
    assert zone.trigger == f"zone {lost} stopped being ready"
    assert codes(result, "db") == {"old-pod-lingers", "node-unhealthy"}

    fixes = remedies(analyse(read([stage.dump(tmp_path)])).report, "db")
    assert not any(each.add_nodes for each in fixes)
    shell(stage, *next(each for each in fixes if each.kind == "forget-zone").commands)
    stage.add(k.pod("nudge"))
    wait_for(lambda: not any("web" in key or "api" in key for key in stage.unplaced()))
