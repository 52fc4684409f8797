import json
import shlex
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import build
from tests.capacity.usage import MI, NOW, pod_metrics, series, steady, vpa
from tests.lab import objects as k
from vacancy.capacity.measurements import Sample, take_sample
from vacancy.capacity.patches import patch_for, script
from vacancy.capacity.sizing import Sizer
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.reference import ObjectRef

WEB = ObjectRef("Deployment/shop/web")


def web(*nodes, cpu="1", memory="2Gi", **spec):
    return build.deployed(k.deployment("web", cpu=cpu, memory=memory, **spec), *(nodes or ["a"]))


def sized(*manifests, ref=WEB, **options):
    return Sizer(build.snapshot(*manifests, captured_at=NOW), **options).workload(ref)


def reasons(sizing):
    return " ".join(advice.reason for advice in sizing.advice)


def hpa(**spec):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, **spec}
    return k.resource("autoscaling/v2", "HorizontalPodAutoscaler", "web", "shop", spec=spec)


def test_cpu_ignores_a_rare_spike_and_memory_keeps_it():
    cpu, memory = (
        series("web-0", "cpu", [200] * 97 + [900] * 3),
        series("web-0", "memory", [MI] * 99 + [400 * MI]),
    )
    sizing = sized(web("a", "a"), cpu, memory)
    assert sizing.requests() == {"app": {"cpu": "230m", "memory": "480Mi"}}
    assert sizing.freed == {"cpu": 2 * 770, "memory": 2 * 1568 * MI}


def test_a_busy_leader_is_not_hidden_by_its_followers():
    followers = [each for index in range(1, 30) for each in steady(f"web-{index}", cpu=10)]
    assert sized(web(*"a" * 30), steady("web-0", cpu=600), followers).requests()["app"]["cpu"] == "690m"


def test_usage_of_replaced_pods_counts_but_not_a_namesakes():
    before, namesake = steady("web-7d94f6b5c-x2k4q", cpu=400), steady("web-admin-7d94f6b5c-x2k4q", cpu=800)
    assert sized(web(), steady("web-0", hours=2), before, namesake).requests()["app"]["cpu"] == "460m"


def test_an_under_requested_container_is_raised():
    sizing = sized(web(cpu="100m", memory="128Mi"), steady("web-0", cpu=1000, memory=1000 * MI))
    assert sizing.requests() == {"app": {"cpu": "1150m", "memory": "1200Mi"}}


def test_a_request_that_is_nearly_right_stays():
    sizing = sized(web(cpu="120m", memory="256Mi"), steady("web-0"))
    assert [advice.recommended for advice in sizing.advice] == [120, 256 * MI]
    assert patch_for(sizing) is None


@pytest.mark.parametrize(
    ("usage", "reason"),
    [
        ([], "no usage was measured"),
        (steady("web-0", hours=30), "usage covers 29 hours"),
        (steady("web-0", hours=4, step=7 * 86400), "only 4 hours"),
        (steady("web-0", ends=NOW - timedelta(days=40)), "ends 40 days before"),
        ([pod_metrics("web-0")], "one sample"),
        ([vpa("web", "100m", "200Mi", created="2026-03-09T08:00:00Z")], "VPA has not watched"),
    ],
)
def test_too_little_data_abstains(usage, reason):
    sizing = sized(web(), usage)
    assert sizing.requests() == {}
    assert reason in reasons(sizing)


@pytest.mark.parametrize(
    ("spec", "still_sized"),
    [
        ({}, {"memory"}),
        ({"metrics": [{"type": "Resource", "resource": {"name": "memory"}}]}, {"cpu"}),
        ({"metrics": [{"containerResource": {"name": "cpu", "container": "app"}}]}, {"memory"}),
        ({"metrics": [{"containerResource": {"name": "cpu", "container": "other"}}]}, {"cpu", "memory"}),
        ({"metrics": [{"type": "External"}]}, {"cpu", "memory"}),
    ],
)
def test_a_resource_that_an_hpa_targets_is_left_alone(spec, still_sized):
    assert set(sized(web(), steady("web-0"), hpa(**spec)).requests()["app"]) == still_sized


@pytest.mark.parametrize(
    ("resources", "change"),
    [
        ({"limits": {"cpu": "1", "memory": "2Gi"}}, "Guaranteed to Burstable"),
        ({}, "BestEffort to Burstable"),
        (
            {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"cpu": "100m", "memory": "200Mi"}},
            "Burstable to Guaranteed",
        ),
    ],
)
def test_the_qos_class_never_changes(resources, change):
    sizing = sized(web(resources=resources), steady("web-0"))
    assert sizing.requests() == {}
    assert change in reasons(sizing)


def test_an_oom_killed_container_keeps_its_memory():
    manifests = web()
    killed = {"name": "app", "lastState": {"terminated": {"reason": "OOMKilled"}}}
    manifests[-1]["status"]["containerStatuses"] = [killed]
    sizing = sized(manifests, steady("web-0"))
    assert sizing.requests() == {"app": {"cpu": "115m"}}
    assert "OOM-killed" in reasons(sizing)


def test_limit_range_bounds_hold():
    resources = {"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"memory": "4Gi"}}
    bounds = k.limit_range(min={"cpu": "250m"}, maxLimitRequestRatio={"memory": "4"})
    assert sized(web(resources=resources), steady("web-0"), bounds).requests() == {
        "app": {"cpu": "250m", "memory": "1Gi"}
    }


def test_a_limit_range_for_whole_pods_holds():
    sizing = sized(web(), steady("web-0"), k.limit_range(type="Pod", min={"cpu": "500m"}))
    assert sizing.requests() == {"app": {"memory": "240Mi"}}


def test_no_increase_that_a_quota_would_refuse():
    quota = k.quota({"requests.cpu": "1200m"}) | {"status": {"used": {"requests.cpu": "1"}}}
    sizing = sized(web(), steady("web-0", cpu=2000), quota)
    assert "cpu" not in sizing.requests()["app"]
    assert "ResourceQuota compute" in reasons(sizing)


def test_a_vpa_target_is_taken_as_it_is():
    assert sized(web(), vpa("web", "126m", "262144k")).requests() == {
        "app": {"cpu": "126m", "memory": "250Mi"}
    }


@pytest.mark.parametrize(("memory", "expected"), [("200Mi", {}), ("3000Mi", {"memory": "3600Mi"})])
def test_point_samples_size_cpu_and_only_ever_raise_memory(memory, expected):
    usage = take_sample(build.snapshot(web(), pod_metrics("web-0", memory=memory)), NOW).usage
    samples = [Sample(int(NOW.timestamp()) - 3600 * hour, usage) for hour in range(100, 0, -1)]
    assert sized(web(), samples=samples).requests() == {"app": {"cpu": "115m", **expected}}


def test_one_trusted_sample_doubles_cpu_and_leaves_memory():
    assert sized(web(), pod_metrics("web-0"), trust_one_sample=True).requests() == {"app": {"cpu": "200m"}}


def test_an_injected_container_is_not_patched_and_a_native_sidecar_is():
    manifests = web(
        initContainers=[k.container("log", cpu="1", restartPolicy="Always"), k.container("setup")]
    )
    pod = manifests[-1]["spec"]
    pod["containers"] = [*pod["containers"], k.container("mesh", cpu="1")]
    usage = [series("web-0", "cpu", [100] * 200, container=name) for name in ("log", "mesh", "setup")]
    *words, body = shlex.split(patch_for(sized(manifests, usage)).command)
    assert words[3:] == ["-n", "shop", "patch", "deployment/web", "-p"]
    assert json.loads(body)["spec"]["template"]["spec"] == {
        "initContainers": [{"name": "log", "resources": {"requests": {"cpu": "115m"}}}]
    }


def test_usage_in_the_wrong_units_is_not_acted_on():
    sizing = sized(k.node("a"), web(), steady("web-0", cpu=250_000, memory=300))
    assert sizing.requests() == {}
    assert reasons(sizing).count("check the units") == 2


def test_times_in_milliseconds_are_refused():
    with pytest.raises(InvalidInput, match="web-0 needs its times in Unix seconds"):
        build.snapshot(series("web-0", "cpu", [1]) | {"times": [1773046800000]})


def test_a_bare_pod_gets_advice_but_no_patch():
    sizing = sized(build.running(k.pod("solo", cpu="1"), "a"), steady("solo"), ref=ObjectRef("Pod/shop/solo"))
    assert sizing.requests()["app"]["cpu"] == "115m"
    assert patch_for(sizing) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    request=st.integers(1, 4000),
    slack=st.integers(0, 4000),
    values=st.lists(st.integers(1, 8000), min_size=1, max_size=5),
)
def test_advice_covers_the_peak_and_never_passes_the_limit(request, slack, values):
    limit = (request + slack) * MI
    resources = {"requests": {"memory": request * MI}, "limits": {"memory": limit}}
    sizing = sized(
        web(resources=resources), series("web-0", "memory", [value * MI for value in values] * 100)
    )
    assert min(max(values) * MI, limit / 1.12) <= sizing.advice[1].recommended <= limit


def test_a_managed_workload_gets_a_diff_and_its_script_runs_nothing():
    manifests = web()
    manifests[0]["metadata"]["annotations"] = {"meta.helm.sh/release-name": "store\ntouch owned"}
    patch = patch_for(sized(manifests, [series("web-0", "cpu", [100] * 200)]))
    assert patch.edits == ["cpu: 1 → 115m"]
    assert patch.diff.splitlines()[-2:] == ["-            cpu: '1'", "+            cpu: 115m"]
    assert [line for line in script([patch]).splitlines() if not line.startswith("#")] == ["set -e"]


def test_a_quota_for_other_pods_does_not_hold_back_an_increase():
    quota = k.quota({"requests.cpu": "1200m"}) | {"status": {"used": {"requests.cpu": "1"}}}
    quota["spec"]["scopes"] = ["Terminating"]
    assert sized(web(), steady("web-0", cpu=2000), quota).requests()["app"]["cpu"] == "2300m"


def test_a_container_injected_into_a_cron_jobs_pods_gets_no_patch():
    job = k.job("web", cpu="1")
    declared = {"template": {"spec": {"containers": [k.container("main")]}}}
    cron_job = k.resource("batch/v1", "CronJob", "web", "shop", spec={"jobTemplate": {"spec": declared}})
    run = build.deployed(build.owned(job, cron_job), "a")
    sizing = sized(cron_job, run, steady("web-0"), ref=build.decoded(cron_job).ref)
    assert "injected" in reasons(sizing)
    assert patch_for(sizing) is None
