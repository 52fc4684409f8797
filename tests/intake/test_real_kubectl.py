"""What a real kubectl prints for people is read as the same cluster as its JSON."""

import pytest

from tests.corpus import CANARY
from tests.lab import objects as k
from tests.lab.controlplane import wait_for
from tests.lab.stage import Stage
from vacancy.cluster.events import Event
from vacancy.cluster.pod import Pod
from vacancy.cluster.requests import pod_requests
from vacancy.cluster.workloads import Workload
from vacancy.intake.read import read
from vacancy.review.analysis import analyse

pytestmark = pytest.mark.needs("kubernetes")

DESCRIBED = (
    "namespaces,nodes,pods,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,"
    "persistentvolumeclaims,persistentvolumes,storageclasses,priorityclasses,resourcequotas,limitranges,"
    "poddisruptionbudgets"
)


def incident():
    secretive = k.container(cpu="2500m", env=[{"name": "KEY", "value": CANARY}], args=[CANARY])
    dedicated = k.taint("dedicated", "gpu")
    nightly = {"schedule": "0 3 * * *", "suspend": True, "jobTemplate": {"spec": k.job("nightly")["spec"]}}
    waiting = k.job("waiting", 2)
    waiting["spec"] |= {"suspend": True, "completions": 4}
    locked = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    return [
        k.node("a", zone=k.ZONES[0]),
        k.node("b", zone=k.ZONES[1]),
        k.node("gpu", zone=k.ZONES[1], taints=[dedicated]),
        k.resource("v1", "Namespace", "locked", metadata=locked),
        k.priority_class("low", -5, "Never"),
        k.daemon_set("logs", tolerations=[dedicated], nodeSelector={k.ZONE: k.ZONES[1]}),
        k.deployment("web", 3, containers=[secretive], initContainers=[k.container("setup")]),
        k.budget("web", minAvailable="100%"),
        k.deployment("legacy", 2, "locked", strategy={"type": "Recreate"}),
        k.quota({"requests.cpu": "1", "pods": "10"}, "ml"),
        k.limit_range("ml", default={"cpu": "600m"}, max={"cpu": "2"}),
        k.deployment("trainer", 3, "ml", resources={"requests": {"memory": "1Gi"}}),
        k.storage_class(zones=k.ZONES),
        *k.bound_claim("data", k.ZONES[2]),
        k.deployment("db", claims=["data"]),
        k.stateful_set("queue", 2, claim_templates=[{"metadata": {"name": "log"}, "spec": _claim("gone")}]),
        k.job("picky", nodeSelector={"disk": "ssd"}, priorityClassName="low"),
        waiting,
        k.resource("batch/v1", "CronJob", "nightly", k.NAMESPACE, spec=nightly),
    ]


def _claim(storage_class):
    return k.claim("log", storage_class)["spec"]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("printed")
    commands = {
        "json": ("get", f"{DESCRIBED},events", "-o", "json"),
        "described": ("describe", DESCRIBED),
        "table": ("get", "events"),
        "wide": ("get", "events", "-o", "wide"),
        "events": ("events",),
    }
    with Stage() as stage:
        stage.add(*incident())
        # Events are written after the conditions that the stage waits for.
        wait_for(lambda: _recorded(stage) >= {*stage.unplaced(), "ReplicaSet locked", "ReplicaSet ml"})
        for name, words in commands.items():
            (folder / name).write_text(stage.kubectl(*words, "-A"))
    return {name: read([folder / name]) for name in commands}


def _recorded(stage):
    events = stage.items("/api/v1/events")
    subjects = [
        each["involvedObject"] for each in events if each["reason"] in ("FailedScheduling", "FailedCreate")
    ]
    return {
        f"{each['namespace']}/{each['name']}"
        if each["kind"] == "Pod"
        else f"{each['kind']} {each['namespace']}"
        for each in subjects
    }


def facts(item):
    """What both forms hold of an object."""
    if isinstance(item, Pod):
        return item.controller_ref, item.labels, item.spec.node_name, pod_requests(item), item.priority
    if isinstance(item, Workload):
        spec, template = item.spec, Pod(spec=item.spec.template.spec)
        rules = (template.spec.node_selector, template.spec.volumes, spec.selector, spec.strategy)
        return item.controller_ref, item.wanted, item.ready, item.revision, pod_requests(template), rules
    match item.qualified_kind:
        case "ResourceQuota" | "LimitRange" | "PodDisruptionBudget":
            return item.spec
        case "PersistentVolume":
            return item.spec.node_affinity, item.spec.csi, item.size, item.spec.access_modes
        case "PersistentVolumeClaim":
            return item.class_name, item.bound
        case "StorageClass":
            return item.provisioner, item.waits_for_consumer, item.allowed_topologies
        case "PriorityClass":
            return item.value, item.preemption_policy
        case "CronJob":
            return item.spec.schedule, item.spec.suspend
    return item.labels


def test_descriptions_give_the_same_objects(printed):
    real, described = (
        {item.ref: facts(item) for item in printed[name].objects() if not isinstance(item, Event)}
        for name in ("json", "described")
    )
    assert described == real
    assert CANARY not in repr(list(printed["described"].objects()))


def causes_by_workload(snapshot):
    report = analyse(snapshot).report
    causes = [cause for cause in report.causes if not cause.code.startswith("autoscaler")]
    return {
        problem.workloads[0]: {cause.code for cause in causes if cause.problem == problem.id}
        for problem in report.problems
    }


def test_descriptions_give_the_same_causes(printed):
    real = causes_by_workload(printed["json"])
    assert causes_by_workload(printed["described"]) == real
    assert set().union(*real.values()) >= {"volume-zone", "storage-class-missing", "quota-exceeded"}


@pytest.mark.parametrize("form", ["table", "wide", "events"])
def test_tables_of_events_give_the_same_warnings_and_waiting_pods(printed, form):
    real, pasted = printed["json"], printed[form]
    said = [{(e.about, e.reason, e.message) for e in each.all(Event)} for each in (real, pasted)]
    # Controllers keep retrying between the commands, so a later one may hold more.
    assert {each for each in said[0] if each[1] == "FailedScheduling"} <= said[1]
    assert {pod.key for pod in pasted.all(Pod)} == {pod.key for pod in real.all(Pod) if pod.unplaced}
