"""Fixes for objects that Helm, Argo CD, Flux, an operator or a pod autoscaler manages."""

import shlex

import pytest

from tests import build
from tests.build import deployed, owned
from tests.lab import objects as k
from vacancy.review.analysis import analyse

TRACKED = {"argocd.argoproj.io/tracking-id": "store:apps/Deployment:shop/web"}
HELM = {"meta.helm.sh/release-name": "store", "meta.helm.sh/release-namespace": "releases"}


def report_of(*manifests):
    return analyse(build.snapshot(k.node("a"), *manifests)).report


def first_remedy(*others, **metadata):
    web = k.deployment("web", cpu="500")
    web["metadata"] |= metadata
    return report_of(deployed(web, None), *others).remedies[0]


def application(name, policy, **metadata):
    return k.resource(
        "argoproj.io/v1alpha1", "Application", name, "argocd", metadata, spec={"syncPolicy": policy}
    )


def flux_labels(group):
    return {f"{group}.toolkit.fluxcd.io/name": "store", f"{group}.toolkit.fluxcd.io/namespace": "flux-system"}


def tails(commands, words):
    return [" ".join(shlex.split(command)[-words:]) for command in commands]


def test_a_patch_shows_its_fields_and_the_same_as_a_diff():
    remedy = first_remedy()
    assert (remedy.proven, remedy.managed_by, remedy.edits) == (True, [], ["cpu: 500 → 500m"])
    assert remedy.objects == ["Deployment/shop/web"]
    assert remedy.diff.splitlines() == [
        "# Deployment shop/web",
        " spec:",
        "   template:",
        "     spec:",
        "       containers:",
        "       - name: app",
        "         resources:",
        "           requests:",
        "-            cpu: '500'",
        "+            cpu: 500m",
    ]


def test_argo_cd_is_paused_from_the_outermost_application_and_resumed_as_it_was():
    parent = {"argocd.argoproj.io/tracking-id": "root:argoproj.io/Application:argocd/store"}
    apps = [
        application("store", {"automated": {"selfHeal": True, "prune": True}}, annotations=parent),
        application("root", {"automated": {}}),
    ]
    remedy = first_remedy(*apps, annotations=TRACKED)
    assert tails(remedy.commands[:2], 3) == ["root --sync-policy none", "store --sync-policy none"]
    assert remedy.undo[1].endswith("store --sync-policy automated --self-heal --auto-prune")
    assert remedy.undo[2].endswith("root --sync-policy automated")
    assert not remedy.proven


def test_an_application_that_is_synced_by_hand_needs_no_pause():
    remedy = first_remedy(application("store", {}), annotations=TRACKED)
    assert (remedy.managed_by, len(remedy.commands)) == (["Argo CD application store"], 1)


@pytest.mark.parametrize(
    "metadata",
    [
        {"annotations": {"argocd.argoproj.io/tracking-id": "store:apps/Deployment:other/web"}},
        {"labels": {"app.kubernetes.io/instance": "store"}},
        {
            "labels": flux_labels("kustomize"),
            "annotations": {"kustomize.toolkit.fluxcd.io/reconcile": "disabled"},
        },
    ],
)
def test_a_mark_that_its_tool_ignores_names_no_manager(metadata):
    assert first_remedy(**metadata).managed_by == []


@pytest.mark.parametrize(("group", "kind"), [("kustomize", "kustomization"), ("helm", "helmrelease")])
def test_flux_is_suspended_even_where_it_installs_with_helm(group, kind):
    remedy = first_remedy(labels=flux_labels(group), annotations=HELM)
    assert tails([remedy.commands[0], remedy.undo[-1]], 5) == [
        f"-n flux-system {verb} {kind} store" for verb in ("suspend", "resume")
    ]


def test_an_operators_resource_is_edited_instead_of_its_workload():
    owner = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "ThanosRuler",
        "name": "main",
        "controller": True,
    }
    remedy = first_remedy(ownerReferences=[owner])
    assert (remedy.managed_by, remedy.proven) == (["ThanosRuler main"], False)
    assert tails(remedy.commands, 2) == ["edit thanosruler.monitoring.coreos.com/main"]


def test_a_managers_name_stays_one_word_in_its_command():
    remedy = first_remedy(labels={"argocd.argoproj.io/instance": "--x'; touch owned"})
    assert shlex.split(remedy.commands[0])[-3] == "x'; touch owned"


def test_a_managed_quota_says_so():
    quota = k.quota({"pods": "1"}) | {"status": {"hard": {"pods": "1"}, "used": {"pods": "1"}}}
    quota["metadata"]["annotations"] = HELM
    web = deployed(k.deployment("web", 2), "a")
    failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}
    message = f"exceeded quota: {quota['metadata']['name']}, requested: pods=1, used: pods=1, limited: pods=1"
    web[1] |= {
        "spec": web[1]["spec"] | {"replicas": 2},
        "status": {"conditions": [failure | {"message": message}]},
    }
    [remedy] = report_of(quota, web).remedies
    assert (remedy.edits, remedy.managed_by) == (["pods: 1 → 2"], ["Helm release store"])


def rewritten(**spec):
    """A Deployment whose waiting pod was changed at admission."""
    web = deployed(k.deployment("web", memory="2Gi"), None)
    web[-1]["spec"] = web[-1]["spec"] | spec
    return web


@pytest.mark.parametrize(
    ("policies", "patched"),
    [
        (
            [],
            '"path":"/spec/resourcePolicy","value":{"containerPolicies":[{"containerName":"app","maxAllowed"',
        ),
        ([{"containerName": "app"}], '"add","path":"/spec/resourcePolicy/containerPolicies/0/maxAllowed"'),
        (
            [{"containerName": "*", "minAllowed": {"cpu": "50m"}}],
            'containerPolicies/1","value":{"containerName":"app","minAllowed":{"cpu":"50m"},"maxAllowed"',
        ),
    ],
)
def test_a_request_that_a_vpa_writes_is_capped_there(policies, patched):
    spec = {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "resourcePolicy": {"containerPolicies": policies},
    }
    status = {
        "recommendation": {
            "containerRecommendations": [{"containerName": "app", "target": {"memory": "18Gi"}}]
        }
    }
    vpa = k.resource(
        "autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", k.NAMESPACE, spec=spec, status=status
    )
    remedies = report_of(rewritten(containers=[k.container(memory="18Gi")]), vpa).remedies
    assert [each.kind for each in remedies] == ["cap-vpa", "larger-nodes"]
    assert patched in remedies[0].commands[0]
    assert tails(remedies[0].commands[1:], 5) == ["delete pod web-0 --ignore-not-found --wait=false"]


def test_a_scheduler_name_that_a_webhook_sets_gets_no_patch():
    assert [each.kind for each in report_of(rewritten(schedulerName="custom")).remedies] == ["manual"]


def test_a_rollout_of_pods_that_differ_from_their_template_is_not_proven():
    web = deployed(k.deployment("web", cpu="500"), None)
    web[-1]["spec"] = web[-1]["spec"] | {"nodeSelector": {k.ZONE: k.ZONES[0]}}
    remedy = report_of(web).remedies[0]
    assert (remedy.kind, remedy.proven) == ("correct-request", False)
    assert "differ from their template in nodeSelector" in remedy.unsimulated[0]


def test_lowering_a_request_that_an_hpa_measures_is_not_proven():
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 9}
    hpa = k.resource("autoscaling/v2", "HorizontalPodAutoscaler", "keda-hpa-web", k.NAMESPACE, spec=spec)
    remedy = report_of(deployed(k.deployment("web", cpu="5"), None), hpa).remedies[0]
    assert (remedy.kind, remedy.proven) == ("lower-request", False)
    assert "KEDA ScaledObject web may ask for 9" in remedy.warning


def test_a_canary_is_aborted_without_pausing_argo_cd():
    metadata = {"annotations": {"argocd.argoproj.io/tracking-id": "store:argoproj.io/Rollout:shop/web"}}
    spec = {"replicas": 1, "strategy": {"canary": {}}, "template": k.template("web", cpu="5")}
    rollout = k.resource(
        "argoproj.io/v1alpha1", "Rollout", "web", k.NAMESPACE, metadata, spec=spec, status={"stableRS": "r1"}
    )
    manifests = [rollout]
    for revision, cpu in (("1", "500m"), ("2", "5")):
        template = k.template("web", cpu=cpu)
        template["metadata"]["labels"]["rollouts-pod-template-hash"] = f"r{revision}"
        notes = {"annotations": {"rollout.argoproj.io/revision": revision}}
        replica_set = k.resource(
            "apps/v1", "ReplicaSet", f"web-r{revision}", k.NAMESPACE, notes, spec={"template": template}
        )
        pod = owned(k.resource("v1", "Pod", f"web-r{revision}-0", k.NAMESPACE, **template), replica_set)
        manifests += [owned(replica_set, rollout), build.running(pod, "a") if revision == "1" else pod]
    remedy = report_of(*manifests).remedies[0]
    assert (remedy.proven, remedy.edits) == (True, ["cpu: 5 → 500m"])
    assert remedy.commands == ['kubectl argo rollouts abort web --context "${VACANCY_CONTEXT:?}" -n shop']


def test_stale_jobs_of_a_corrected_cron_job_are_deleted():
    job = k.job("sync-1", nodeSelector={"pool": "retired"})
    spec = {"jobTemplate": {"spec": k.job("sync")["spec"]}}
    cron_job = k.resource("batch/v1", "CronJob", "sync", k.NAMESPACE, spec=spec)
    remedy = report_of(cron_job, deployed(owned(job, cron_job), None)).remedies[0]
    assert (remedy.proven, tails(remedy.commands, 4)) == (True, ["delete job sync-1 --ignore-not-found"])
