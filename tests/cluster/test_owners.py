import gzip
from itertools import pairwise

import pytest

from tests.cluster.test_kinds import manifest
from vacancy.cluster.admission import ValidatingWebhookConfiguration
from vacancy.cluster.events import Event
from vacancy.cluster.managers import ArgoApplication, CustomObject, ScaledObject
from vacancy.cluster.node import Namespace
from vacancy.cluster.owners import owner_chain, template_ref, workload_of, workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import Toleration
from vacancy.intake import stored
from vacancy.intake.read import read

SECRET = "do-not-store"


def chain(*links, **pod):
    """A pod and its owners, each given as `apiVersion kind name`."""
    items = [manifest("v1", "Pod", "it", **pod), *(manifest(*link.split()) for link in links)]
    for child, parent in pairwise(items):
        owner = {"apiVersion": parent["apiVersion"], "kind": parent["kind"], "controller": True}
        child["metadata"]["ownerReferences"] = [owner | {"name": parent["metadata"]["name"]}]
    return items


@pytest.mark.parametrize(
    ("links", "workload", "template"),
    [
        ([], "Pod/shop/it", "Pod/shop/it"),
        (["v1 Node a"], "Pod/shop/it", "Pod/shop/it"),
        (["batch/v1 Job run", "batch/v1 CronJob sync"], "CronJob/shop/sync", "Job/shop/run"),
        (["v1 Pod driver", "spark.io/v1 Spark etl"], "Spark/shop/etl", "Pod/shop/driver"),
        (["a.io/v1 PodSet a", "a.io/v1 Pool b", "a.io/v1 Kafka c"], "Kafka/shop/c", "PodSet/shop/a"),
        (["apps/v1 StatefulSet a", "a.io/v1 Kafka c"], "StatefulSet/shop/a", "StatefulSet/shop/a"),
        (["apps/v1 ReplicaSet a", "argoproj.io/v1alpha1 Rollout b"], "Rollout/shop/b", "Rollout/shop/b"),
    ],
)
def test_owners_are_followed_whether_or_not_the_top_was_collected(listed, links, workload, template):
    items = chain(*links)
    for snapshot in (listed(*items), listed(*items[: max(1, len(links))])):
        pod = snapshot.get(Pod, "it", "shop")
        assert (workload_ref(pod, snapshot), template_ref(pod, snapshot)) == (workload, template)


@pytest.mark.parametrize(
    ("link", "labels", "workload"),
    [
        ("batch/v1 Job sync-29973000", {}, "CronJob/shop/sync"),
        ("batch/v1 Job migrate-20260301", {}, "Job/shop/migrate-20260301"),
        ("apps/v1 ReplicaSet web-5d", {"pod-template-hash": "5d"}, "Deployment/shop/web"),
        ("apps/v1 ReplicaSet web-5d", {"rollouts-pod-template-hash": "5d"}, "Rollout/shop/web"),
        ("apps/v1 ReplicaSet web-5d", {}, "ReplicaSet/shop/web-5d"),
    ],
)
def test_a_pod_alone_names_its_workload(listed, link, labels, workload):
    snapshot = listed(chain(link, labels=labels)[0])
    assert workload_ref(snapshot.all(Pod)[0], snapshot) == workload


def test_owners_that_own_each_other_end(listed):
    snapshot = listed(*chain("a.io/v1 A a", "a.io/v1 B b", "a.io/v1 A a")[:3])
    assert owner_chain(snapshot.all(Pod)[0], snapshot) == ["A/shop/a", "B/shop/b"]


def test_a_rollout_holds_its_template(listed):
    pod, replica_set, rollout = chain("apps/v1 ReplicaSet a", "argoproj.io/v1alpha1 Rollout b")
    spec = {"template": {"spec": {"containers": [{"name": "app"}]}}, "strategy": {"canary": {"maxSurge": 1}}}
    snapshot = listed(pod, replica_set, rollout | {"spec": spec, "status": {"observedGeneration": "7b9f"}})
    found = workload_of(snapshot.all(Pod)[0], snapshot)
    assert (found.spec.template.spec.containers[0].name, found.spec.strategy.canary.max_surge) == ("app", 1)


def test_an_unmodelled_object_is_kept_only_as_an_owner_and_survives_storing(listed, tmp_path):
    pod, pod_set, kafka = chain("a.io/v1 PodSet same", "a.io/v1 Kafka same")
    condition = {"type": "Ready", "status": "False", "message": SECRET}
    kafka |= {"spec": {"password": SECRET}, "status": {"conditions": [condition]}}
    data = stored.dump(listed(pod, pod_set | {"status": "odd"}, kafka, manifest("a.io/v1", "Topic")))
    (tmp_path / "stored").write_bytes(data)
    assert SECRET.encode() not in gzip.decompress(data)
    for snapshot in (stored.load(data), read([tmp_path / "stored"])):
        assert [item.ref for item in snapshot.all(CustomObject)] == ["Kafka/shop/same", "PodSet/shop/same"]
        top = snapshot.find(workload_ref(snapshot.all(Pod)[0], snapshot))
        assert top.status.conditions[0].status == "False"


def test_managers_and_webhooks_keep_their_settings_and_no_credentials(listed):
    url = f"https://me:{SECRET}@example.com"
    client = {"url": url, "caBundle": SECRET, "service": {"name": "policy", "namespace": "guard"}}
    source = {"repoURL": url, "helm": {"values": SECRET}}
    snapshot = listed(
        manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
        | {"webhooks": [{"name": "check", "clientConfig": client}]},
        manifest("argoproj.io/v1alpha1", "Application")
        | {"spec": {"source": source, "syncPolicy": {"automated": {"selfHeal": True}}}},
        manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease") | {"spec": {"values": {"key": SECRET}}},
        manifest("keda.sh/v1alpha1", "ScaledObject")
        | {"spec": {"scaleTargetRef": {"name": "web"}, "triggers": [{"metadata": {"host": url}}]}},
    )
    assert SECRET.encode() not in gzip.decompress(stored.dump(snapshot))
    assert snapshot.all(ValidatingWebhookConfiguration)[0].webhooks[0].client_config.service.name == "policy"
    assert snapshot.all(ArgoApplication)[0].spec.sync_policy.automated.self_heal
    assert snapshot.all(ScaledObject)[0].target == "Deployment/shop/web"


@pytest.mark.parametrize(
    ("name", "image", "variable", "kept"),
    [
        ("controller", "public.ecr.aws/karpenter/controller:1.8.1", "A", True),
        ("controller", "mirror.example.com/controller:1.8.1", "KARPENTER_SERVICE", True),
        ("aws-cluster-autoscaler", "mirror.example.com/ca:1.30", "A", True),
        ("controller", "example.com/ingress-nginx/controller:1", "A", False),
        ("updater", "example.com/vertical-pod-autoscaler:1", "A", False),
    ],
)
def test_only_an_autoscaler_keeps_its_role_and_flags(listed, name, image, variable, kept):
    env = [{"name": "AWS_ROLE_ARN", "value": "arn"}, {"name": variable, "value": "x"}]
    container = {"name": name, "image": image, "env": env, "args": ["--namespace=x"]}
    (found,) = (
        listed(manifest("v1", "Pod") | {"spec": {"containers": [container]}}).all(Pod)[0].spec.containers
    )
    assert ("AWS_ROLE_ARN" in found.environment, bool(found.flags)) == (kept, kept)


def test_a_failure_keeps_its_text_unless_it_can_quote_a_command(listed):
    pull, run = 'Failed to pull image "web:9": not found', f'Error: failed to start: exec: "{SECRET}"'
    status = {"containerStatuses": [{"state": {"waiting": {"reason": "RunContainerError", "message": run}}}]}
    snapshot = listed(
        manifest("v1", "Event", "a") | {"reason": "Failed", "message": pull},
        manifest("v1", "Event", "b") | {"reason": "Failed", "message": run},
        manifest("v1", "Pod") | {"status": status},
    )
    assert [event.message for event in snapshot.all(Event)] == [pull, ""]
    assert SECRET.encode() not in gzip.decompress(stored.dump(snapshot))


@pytest.mark.parametrize(
    ("written", "expected"),
    [('[{"Key": "a", "operator": "Exists"}]', (Toleration("a", "Exists"),)), ("[{", ()), ('{"a": 1}', ())],
)
def test_a_namespaces_defaults(listed, written, expected):
    notes = {"defaultTolerations": written, "node-selector": "team=a, tier="}
    notes = {f"scheduler.alpha.kubernetes.io/{key}": value for key, value in notes.items()}
    (namespace,) = listed(manifest("v1", "Namespace", annotations=notes)).all(Namespace)
    assert (namespace.default_tolerations, namespace.node_selector) == (expected, {"team": "a", "tier": ""})
