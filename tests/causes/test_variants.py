"""Faults under other owners, and faults that follow from one another, as hand-built snapshots."""

import pytest

from tests import build
from tests.causes import test_public_reports as r
from tests.lab import objects as k

HELM = {"annotations": {"meta.helm.sh/release-name": "rel"}}
FLUX = {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}
OPERATOR = {"ownerReferences": [{"apiVersion": "x.io/v1", "kind": "Db", "name": "main", "controller": True}]}
NO_ENDPOINT = (
    'failed calling webhook "x.io": Post "https://hook.mesh.svc:443/": no endpoints available for service'
)
NO_AGENT = f'{r.SANDBOX}failed to setup network for sandbox "a": plugin type="aws-cni": connection refused'
NO_TAG, CRASH = {"reason": "ErrImagePull", "message": "manifest unknown"}, {"reason": "CrashLoopBackOff"}


def marked(obj, metadata):
    return obj | {"metadata": obj["metadata"] | metadata}


def failing(pod, waiting):
    statuses = [{"name": "app", "state": {"waiting": waiting}, "restartCount": 3 * (waiting is CRASH)}]
    pod = pod | {"spec": pod["spec"] | {"nodeName": "a"}}
    return r.live(pod, phase="Running" if waiting is CRASH else "Pending", containerStatuses=statuses)


def stuck(workload, waiting=None, event=()):
    *owners, pod = build.deployed(workload, None)
    pod = failing(pod, waiting or {"reason": "ContainerCreating"})
    owners = [r.live(each, observedGeneration=1, replicas=1, desiredNumberScheduled=1) for each in owners]
    return [*owners, pod, *([r.event(pod, *event) | {"metadata": pod["metadata"]}] if event else [])]


def pending(workload):
    *owners, pod = build.deployed(workload, None)
    return [*owners, pod | {"status": r.waiting()["status"]}]


def rollout(waiting, metadata, image="example.com/app:2"):
    """One old pod serves, and one new one fails."""
    _, old_set, old = build.deployed(k.deployment("app"), "b")
    deployment, new_set, new = build.deployed(marked(k.deployment("app", image=image), metadata), None)
    new_set = marked(new_set, {"name": "app-r2", "annotations": {"deployment.kubernetes.io/revision": "2"}})
    new = build.owned(
        marked(new, {"name": "new", "labels": {"app": "app", "pod-template-hash": "r2"}}), new_set
    )
    sets = r.live(old_set, replicas=1, readyReplicas=1), r.live(new_set, replicas=1)
    return [r.live(deployment, replicas=2, readyReplicas=1), *sets, old, failing(new, waiting)]


def hooked(*server):
    return [*r.refused_deployment(NO_ENDPOINT), k.service("hook", "mesh"), *server]


def recovered(since):
    *owners, pod = build.deployed(k.deployment("hook", namespace="mesh"), "a")
    pod["status"]["conditions"][0]["lastTransitionTime"] = since
    return hooked(*owners, pod)


def stale_image():
    _, pod = stuck(k.stateful_set("app", image="example.com/app:typo"), NO_TAG)
    corrected = r.live(k.stateful_set("app"), replicas=1, updateRevision="b")
    return [corrected, marked(pod, {"labels": {"controller-revision-hash": "a"}})]


def both(message):
    return [each for name in "pq" for each in stuck(k.deployment(name), event=("FailedMount", message))]


def placed(**status):
    *owners, pod = build.deployed(k.deployment("app"), "a")
    owners = [r.live(each, observedGeneration=1, replicas=1, readyReplicas=0) for each in owners]
    return [*owners, r.live(pod, **status)]


GATE = {"type": "Ready", "status": "False", "reason": "ReadinessGatesNotReady"}
GATE["message"] = 'corresponding condition of pod readiness gate "x.io/lb" does not exist.'
PRESSED = r.live(k.node("a"), conditions=[{"type": t, "status": "True"} for t in ("Ready", "DiskPressure")])
REJECTED = "Pod was rejected: The node had condition: [DiskPressure]. "
ENDING = f"{r.FORBIDDEN}unable to create new content in namespace shop because it is being terminated"
QUOTA = (
    f"{r.FORBIDDEN}exceeded quota: compute, requested: requests.cpu=500, used: requests.cpu=0, "
    "limited: requests.cpu=4"
)
BOUND = 'spec.containers[0].resources.requests: Invalid value: "500": must be less than or equal to cpu limit'
NO_BUILD = {"reason": "ErrImagePull", "message": "no match for platform"}
MOUNT = 'MountVolume.SetUp failed for volume "v" : '
# For each: its objects, words of its one problem's reasons, and words of its first fix.
CASES = {
    "surge crashes": (rollout(CRASH, HELM), "crash loop", "rollback rel"),
    "new tag": (rollout(NO_TAG, {}), "does not exist", "rollout undo"),
    "old tag": (rollout(NO_TAG, {}, k.IMAGE), "does not exist", "Push example.com/app:1"),
    "operator's tag": (rollout(NO_TAG, OPERATOR), "does not exist", "Edit Db main: put app back on"),
    "bare crash": ([failing(k.pod("app"), CRASH)], "crash loop", "logs app"),
    "stale image": (stale_image(), "out of date", "delete pod app-0"),
    "Helm's tag": (stuck(marked(k.deployment("app"), HELM), NO_TAG), "does not exist", "get values rel"),
    "Flux's tag": (
        stuck(marked(k.deployment("app"), FLUX), NO_TAG),
        "does not exist",
        "in the source of Flux",
    ),
    "Job's tag": (stuck(k.job("app"), NO_TAG), "does not exist", "The Job cannot be edited"),
    "server crashes": (
        hooked(*stuck(k.deployment("hook", namespace="mesh"), CRASH)),
        "cannot call admission webhook",
        "logs hook-0",
    ),
    "server stopped": (hooked(k.deployment("hook", 0, "mesh")), "scaled to 0", "Scale hook up"),
    "server back": (recovered(r.LATELY), "a ready server again", "Wait for the controller"),
    "server long back": (recovered(r.THEN), "webhook x.io.", "accepts connections"),
    "agent crashes": (
        stuck(k.deployment("app"), event=("FailedCreatePodSandBox", NO_AGENT))
        + stuck(k.daemon_set("aws-node"), CRASH),
        "no working agent",
        "cordon a",
    ),
    "no helper": (both(f"{MOUNT}unknown filesystem type"), "mount helper", "helper on a (such as"),
    "no cache": (both(f"{MOUNT}failed to sync secret cache: timed out waiting"), "kubelet on a", "cordon a"),
    "Job needs limits": (
        [
            *r.refused(k.job("app"), "failed quota: compute: must specify limits.cpu"),
            r.quota({"limits.cpu": "4"}),
        ],
        "set limits.cpu",
        "replace --force",
    ),
    "typo behind a quota": (
        [*r.refused_deployment(QUOTA, cpu="500"), r.quota({"requests.cpu": "4"})],
        "slip for 500m",
        "Correct the request of app to cpu: 500m.",
    ),
    "typo behind bounds": (
        [*r.refused_deployment(BOUND, cpu="500"), k.limit_range(default={"cpu": "1"})],
        "slip for 500m",
        "Correct the request of app to cpu: 500m.",
    ),
    "scheduler crashes": (
        [r.live(k.pod("app", schedulerName="stork")), *stuck(k.deployment("stork-scheduler"), CRASH)],
        "crash loop",
        "stork",
    ),
    "other system": (
        [
            *stuck(k.deployment("app"), NO_BUILD),
            k.node("a", labels={"kubernetes.io/os": "windows"}),
            k.node("b"),
        ],
        "no build for",
        "select kubernetes.io/os=linux",
    ),
    "node gone": (
        [*stuck(k.deployment("app")), k.node("b")],
        "a, which does not exist",
        "remove its nodeName",
    ),
    "Job's typo": (pending(k.job("app", cpu="500")), "500m", "replace --force"),
    "operator's typo": ([marked(r.waiting(cpu="500"), OPERATOR)], "500m", "edit db.x.io/main"),
    "readiness gate": (placed(conditions=[GATE]), "gate x.io/lb", "controller that sets x.io/lb"),
    "namespace ending": (r.refused_deployment(ENDING), "being terminated", "finish being deleted"),
    "disk pressure": (
        [*placed(phase="Failed", reason="Evicted", message=REJECTED, conditions=[]), PRESSED, k.node("b")],
        "DiskPressure",
        "Relieve the DiskPressure on a",
    ),
    "misspelt pool": (
        pending(k.deployment("app", nodeSelector={"pool": "genral"})) + r.nodes(labels={"pool": "general"}),
        "pool=genral",
        "select pool=general",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_one_problem_with_its_reason_and_first_fix(name):
    objects, why, fix = CASES[name]
    report = r.report_on(lambda: [objects])
    (problem,), first = report.problems, report.remedies[0]
    assert why in " ".join(problem.why)
    assert fix in " ".join([first.summary, *first.commands, first.warning])


def test_a_job_that_has_begun_is_not_made_again():
    objects = build.deployed(k.job("app", 2, cpu="500"), "a", None)
    assert not any("replace" in " ".join(each.commands) for each in r.report_on(lambda: [objects]).remedies)


def test_a_linux_node_labelled_windows_proves_nothing():
    objects = pending(k.deployment("app", nodeSelector={"kubernetes.io/os": "windows"}))
    assert [each.proven for each in r.report_on(lambda: [objects]).remedies] == [False]


def test_every_refused_run_of_a_cron_job_is_counted():
    cron = k.resource("batch/v1", "CronJob", "app", k.NAMESPACE)
    runs = (r.refused(build.owned(k.job(name), cron), "no", startTime=r.THEN) for name in "pq")
    objects = [each for job, event in runs for each in (job, event | {"metadata": job["metadata"]})]
    assert "2 pods not created" in r.report_on(lambda: [objects]).problems[0].impact
