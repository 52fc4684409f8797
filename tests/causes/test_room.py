"""Each code about room, beside a near miss, on a real control plane."""

from tests.lab import objects as k

ROOM = "insufficient-resource"


def pool(name, count=1, **options):
    return [k.node(f"{name}-{index}", labels={k.POOL: name}, **options) for index in range(count)]


def on(name):
    return {"nodeSelector": {k.POOL: name}}


def filler(node, cpu, **spec):
    return k.pod(f"filler-{node}", cpu=cpu, nodeName=node, **spec)


def test_fragmentation_needs_the_free_amounts_to_add_up(stage, look):
    stage.add(pool("a", 2), filler("a-0", "3"), filler("a-1", "3"))
    stage.add(k.deployment("two", cpu="2"), k.deployment("three", cpu="2100m"))
    result = look()
    assert result.of("two").keys() == {ROOM, "fragmentation"}
    assert result.of("two")["fragmentation"].summary == "2 CPU is free, but at most 1 CPU on any node."
    assert result.of("three").keys() == {ROOM}
    assert len(result.problems) == 1


def test_over_requested_needs_requests_of_twice_the_usage(stage, look):
    stage.add(pool("a"), filler("a-0", "4"), k.deployment("web", cpu="1"))
    idle, busy = look(usage=0.5), look(usage=0.51)
    assert idle.of("web").keys() == {ROOM, "over-requested"}
    assert "counts requests, not usage" in idle.problems[0].misleading[0]
    assert busy.of("web").keys() == look().of("web").keys() == {ROOM}
    assert "over-requested" not in busy.risk_codes


def test_a_copied_default_needs_many_workloads_that_do_not_use_it(stage, look):
    stage.add(
        pool("a", cpu="6"), [k.deployment(f"copy{index}", cpu="1") for index in range(4)], filler("a-0", "2")
    )
    stage.add(k.deployment("web", cpu="3"))
    assert "copied-default-request" not in look(usage=0.1).codes
    stage.add(pool("b", cpu="2"), [k.deployment(f"copy{index}", cpu="1") for index in (4, 5)])
    assert look(usage=0.1).of("web")["copied-default-request"].summary.startswith("6 workloads (6 pods")
    assert "copied-default-request" not in look(usage=0.9).codes


def test_daemon_sets_are_a_cause_only_if_they_tip_the_balance(stage, look):
    stage.add(pool("a"), pool("b"), k.daemon_set("agent", cpu="500m"), filler("a-0", "2"))
    stage.add(
        k.deployment("tipped", cpu="2", **on("a")),
        k.deployment("far", cpu="2100m", **on("a")),
        k.deployment("whole", cpu="3800m", **on("b")),
    )
    result = look()
    assert result.of("tipped").keys() == result.of("whole").keys() == {ROOM, "daemonset-overhead"}
    assert "even if nothing else ran" in result.of("whole")["daemonset-overhead"].summary
    assert result.of("far").keys() == {ROOM}


def test_terminating_pods_are_a_cause_only_if_their_room_would_do(stage, look):
    stage.add(pool("a"), filler("a-0", "2"), k.pod("old", cpu="2", image=k.SLOW_TO_STOP))
    stage.kubectl("delete", "pod", "old", "-n", k.NAMESPACE, "--wait=false")
    stage.add(k.deployment("web", cpu="2"), k.deployment("big", cpu="3"))
    result = look()
    assert result.of("web").keys() == {ROOM, "terminating-pods"}
    assert result.of("big").keys() == {ROOM}


def test_a_limit_range_is_a_cause_only_if_its_default_matters(stage, look):
    stage.add(pool("a"), filler("a-0", "3500m"), k.limit_range(defaultRequest={"cpu": "600m"}))
    containers = [k.container("app", "3"), k.container("proxy", resources={})]
    stage.add(k.deployment("bare", resources={}), k.deployment("mostly-own", containers=containers))
    result = look()
    assert result.of("bare").keys() == {ROOM, "limitrange-default"}
    assert result.of("bare")["limitrange-default"].subject == "LimitRange/shop/defaults"
    assert result.of("mostly-own").keys() == {ROOM}


def test_requests_that_nobody_wrote_as_such(stage, look):
    def init(cpu, **rest):
        return {"initContainers": [k.container("setup", cpu, **rest)]}

    stage.add(pool("a"), filler("a-0", "3"))
    stage.add(
        k.deployment("migrating", **init("2")),
        k.deployment("meshed", cpu="600m", **init("600m", restartPolicy="Always")),
        k.deployment("small-init", cpu="2", **init("1")),
        k.deployment("limited", resources={"limits": {"cpu": "2"}}),
        k.deployment("guaranteed", resources={"limits": {"cpu": "2"}, "requests": {"cpu": "2"}}),
    )
    result = look(unprinted=["meshed"])  # text does not tell a sidecar from an init container
    assert (
        "from 100m to 2 CPU by init container setup"
        in result.of("migrating")["init-container-request"].summary
    )
    assert "by 1 sidecar (setup)" in result.of("meshed")["init-container-request"].summary
    assert result.of("limited").keys() == {ROOM, "limit-as-request"}
    assert result.of("small-init").keys() == result.of("guaranteed").keys() == {ROOM}


def test_requests_that_no_node_could_meet(stage, look):
    stage.add(pool("a"), pool("big", cpu="16"), filler("big-0", "15"))
    stage.add(
        k.deployment("slip", cpu="500"),
        k.deployment("slip-gi", memory="512Gi"),
        k.deployment("large", cpu="64", memory="64Gi"),
        k.deployment("pinned", cpu="8", **on("a")),
        k.deployment("crowded", cpu="8"),
        k.deployment("crumbs", memory="256m"),
    )
    result = look()
    assert result.of("slip").keys() == result.of("slip-gi").keys() == {ROOM, "pod-too-large", "request-typo"}
    assert result.problem("slip").why[0] == "It requests cpu: 500, probably a slip for 500m."
    assert result.of("large").keys() == result.of("pinned").keys() == {ROOM, "pod-too-large"}
    assert result.of("crowded").keys() == {ROOM}
    assert [risk.subject for risk in result.risks if risk.code == "request-typo"] == [
        "Deployment/shop/crumbs"
    ]
    assert len(result.problems) == 5


def test_a_resource_that_is_not_offered_differs_from_one_that_is_used_up(stage, look):
    def wanting(resource, amount="1"):
        return {"resources": {"limits": {resource: amount}, "requests": {"cpu": "10m"}}}

    stage.add(pool("a"), pool("gpu", offers={"nvidia.com/gpu": "1", "example.com/fpga": "0"}))
    stage.add(
        k.deployment("train", 2, **wanting("nvidia.com/gpu")),
        k.deployment("encode", **wanting("example.com/fpga")),
        k.deployment("pages", **wanting("hugepages-2Mi", "2Mi")),
    )
    # The node has only just joined, which text cannot show: it does not say when it was printed.
    result = look(unprinted=["device-not-advertised"])
    assert result.of("encode").keys() == result.of("pages").keys() == {ROOM, "resource-not-offered"}
    assert "gpu-0 lists it as 0" in result.of("encode")["resource-not-offered"].summary
    assert result.of("train").keys() == {ROOM}


def test_the_pod_limit_counts_only_on_nodes_that_the_pod_may_use(stage, look):
    stage.add(pool("tiny", pods="1"), pool("a"), filler("tiny-0", "1m"), filler("a-0", "4"))
    stage.add(k.deployment("small", **on("tiny")), k.deployment("other", **on("a")))
    result = look()
    assert result.of("small").keys() == {"pod-limit"}
    assert result.of("other").keys() == {ROOM}


def test_a_pod_that_has_preempted_is_only_waiting(stage, look):
    stage.add(pool("a"), k.priority_class("high", 1000), k.pod("old", cpu="3", image=k.SLOW_TO_STOP))
    stage.add(k.deployment("urgent", cpu="2", priorityClassName="high"))
    result = look()
    assert result.of("urgent").keys() == {ROOM, "terminating-pods"}
    assert "nominated for a-0" in result.causes[0].summary
    assert result.problems[0].transient
