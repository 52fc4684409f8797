"""Each code about placement and storage, beside a near miss, on a real control plane."""

from tests.causes.test_room import ROOM, filler, on, pool
from tests.lab import objects as k

BATCH = k.taint("dedicated", "batch")


def test_a_taint_matters_only_on_a_node_that_the_pod_could_use(stage, look):
    control_plane = k.node("cp", taints=[k.taint("node-role.kubernetes.io/control-plane")])
    stage.add(pool("a"), pool("batch", cpu="2", taints=[BATCH]), control_plane, filler("a-0", "4"))
    stage.add(
        k.deployment("wants-it", **on("batch")),
        k.deployment("could-use-it"),
        k.deployment("elsewhere", **on("a")),
        k.deployment("too-big-for-it", cpu="3"),
    )
    result = look()
    assert result.of("wants-it").keys() == {"untolerated-taint"}
    assert result.of("could-use-it").keys() == {ROOM, "untolerated-taint"}
    assert "control-plane" not in result.of("could-use-it")["untolerated-taint"].summary
    assert result.of("elsewhere").keys() == result.of("too-big-for-it").keys() == {ROOM}


def test_a_blocker_hidden_behind_an_earlier_one_is_a_cause(stage, look):
    stage.add(
        pool("batch", taints=[BATCH]), pool("a"), filler("batch-0", "4"), k.deployment("job", **on("batch"))
    )
    assert "Insufficient" not in next(iter(stage.unplaced().values()))
    assert look().of("job").keys() == {"untolerated-taint", ROOM}


def test_cordoned_and_dead_nodes_matter_only_to_pods_that_could_use_them(stage, look):
    stage.add(pool("edge"), pool("search"), pool("a"), filler("a-0", "4"))
    stage.cordon("edge-0")
    stage.fail_node("search-0")
    stage.add([k.deployment(name, **on(name)) for name in ("edge", "search", "a")])
    result = look()
    assert result.of("edge").keys() == {"node-cordoned"}
    assert result.of("search").keys() == {"node-unhealthy"}
    assert result.of("a").keys() == {ROOM}
    assert len(result.problems) == 3


def test_a_dead_node_is_the_root_while_its_evicted_pods_linger(stage, look):
    stage.add(pool("a", 2), filler("a-0", "4"), k.deployment("web", cpu="3"), k.service("web"))
    stage.fail_node("a-1")
    assert look().of("web").keys() == {"service-without-endpoints", "node-unhealthy"}
    stage.kubectl("delete", "pods", "-l", "app=web", "-n", k.NAMESPACE, "--wait=false")
    stage.settle()
    result = look()
    assert result.of("web").keys() == {"service-without-endpoints", ROOM, "node-unhealthy"}
    assert result.problems[0].trigger == "node a-1 stopped being ready"


def test_a_selector_is_cut_down_to_the_clauses_that_conflict(stage, look):
    stage.add(k.node("a", labels={"disk": "nvme"}), k.node("b", zone=k.ZONES[1]))
    selector = {"kubernetes.io/os": "linux", "disk": "nvme", k.ZONE: k.ZONES[1]}
    stage.add(
        k.deployment("both", nodeSelector=selector), k.deployment("typo", nodeSelector={"disk": "nvem"})
    )
    result = look()
    assert result.codes == {"node-selector"}
    assert result.problem("both").why[0] == f"No node has both disk=nvme and {k.ZONE}=eu-west-1b."
    assert "none has disk=nvem (the only value is nvme)" in result.of("typo")["node-selector"].summary


def test_rules_between_pods(stage, look):
    def listening(port, cpu="100m"):
        return {"containers": [k.container(cpu=cpu, ports=[{"containerPort": 80, "hostPort": port}])]}

    stage.add(pool("a", 2), k.pod("cache", nodeName="a-0", **listening(82, "3")), filler("a-1", "1"))
    stage.add(
        k.deployment("ingress", 3, **listening(80)),
        k.deployment("other-port", 2, **listening(81)),
        k.deployment("apart", 3, affinity=k.apart_from("apart")),
        k.deployment("lonely", affinity=k.near("absent")),
        k.deployment("clingy", cpu="2", affinity=k.near("cache")),
        k.deployment("same-zone", cpu="3950m", affinity=k.near("cache", k.ZONE)),
        k.deployment("big", affinity=k.apart_from("cache"), **listening(82, "3950m")),
    )
    result = look()
    assert result.of("ingress").keys() == {"host-port"}
    assert result.of("apart").keys() == {"pod-anti-affinity"}
    assert [cause.code for cause in result.causes].count("pod-anti-affinity") == 1
    assert result.of("lonely").keys() == {"pod-affinity"}
    assert result.of("clingy")["pod-affinity"].because[0] == result.of("clingy")[ROOM].id
    assert not result.of("other-port")
    assert result.of("same-zone").keys() == result.of("big").keys() == {ROOM}


def test_a_spread_matters_only_while_another_zone_has_room(stage, look):
    stage.add(k.node("a"), k.node("b", zone=k.ZONES[1]), filler("b", "4"))
    stage.add(k.deployment("web", 2, cpu="1", topologySpreadConstraints=k.spread("web")))
    result = look()
    assert result.of("web")["topology-spread"].because[0] == result.of("web")[ROOM].id
    assert result.problems[0].why[0] == "Its zone spread allows only eu-west-1b."
    stage.add(filler("a", "3"))
    assert look().of("web").keys() == {ROOM}


def test_pods_that_the_scheduler_never_tries(stage, look):
    stage.add(pool("a"), k.deployment("busy-scheduler"))
    stage.add(
        k.deployment("gated", schedulingGates=[{"name": "example.com/quota"}]),
        k.deployment("orphan", schedulerName="volcano"),
        k.deployment("attended", schedulerName="busy-scheduler"),
    )
    unprinted = ["gated", "orphan", "attended"]  # neither gates nor the scheduler's name
    result = look(unprinted=unprinted)
    assert result.of("gated").keys() == {"scheduling-gate"}
    assert result.of("orphan").keys() == {"scheduler-missing"}
    assert result.of("attended").keys() == {"fits-now"}
    stage.kubectl("scale", "deployment", "gated", "--replicas=0", "-n", k.NAMESPACE)
    stage.add(k.deployment("ungated", cpu="5", schedulingGates=[]))
    assert "scheduling-gate" not in look(unprinted=unprinted).codes


def test_a_volume_matters_only_if_it_keeps_the_pod_from_some_node(stage, look):
    stage.add(k.node("a"), k.node("b", zone=k.ZONES[1]), filler("a", "4"), k.storage_class())
    zones = {
        "full": k.ZONES[0],
        "absent": k.ZONES[2],
        "roaming": None,
        "torn": k.ZONES[0],
        "safe": k.ZONES[1],
    }
    stage.add(*(k.bound_claim(name, zone) for name, zone in zones.items()))
    stage.add(
        k.deployment("full", claims=["full"]),
        k.deployment("absent", claims=["absent"]),
        k.deployment("roaming", cpu="4", claims=["roaming"], nodeSelector={k.HOST: "a"}),
        k.deployment("torn", claims=["torn"], nodeSelector={k.ZONE: k.ZONES[1]}),
        k.deployment("safe", claims=["safe"]),
    )
    result = look()
    assert result.of("full")["volume-zone"].because[0] == result.of("full")[ROOM].id
    assert result.of("absent").keys() == {"volume-zone"}
    assert result.problem("absent").why[0] == "Its volume is in eu-west-1c, which has no node."
    assert result.of("torn").keys() == {"volume-zone", "node-selector"}
    assert result.of("roaming").keys() == {ROOM}
    assert "zone-without-spare-room" in result.risk_codes
    stage.add(k.node("spare", zone=k.ZONES[1]))
    assert "zone-without-spare-room" not in look().risk_codes


def test_claims_that_cannot_bind_and_one_that_only_waits(stage, look):
    stage.add(
        pool("a"),
        k.storage_class(),
        k.storage_class("silent", "Immediate", "example.com/silent"),
        k.storage_class("local", provisioner="kubernetes.io/no-provisioner"),
        [k.claim(name, name) for name in ("gp3", "silent", "local", "fast")],
    )
    stage.add([k.deployment(name, claims=[name]) for name in ("ghost", "silent", "local", "fast")])
    stage.add(k.deployment("waiting", cpu="5", claims=["gp3"]))
    result = look()
    assert result.of("ghost").keys() == {"claim-missing"}
    assert result.of("fast").keys() == {"storage-class-missing"}
    assert result.of("silent").keys() == result.of("local").keys() == {"claim-unbound"}
    assert result.of("waiting").keys() == {ROOM, "pod-too-large"}
    assert "waits for its first consumer" in result.problem("waiting").misleading[0]


def test_volumes_that_cannot_attach(stage, look):
    stage.add(k.csi_node("a-0", volumes=2), pool("a"), k.storage_class())
    stage.add(k.bound_claim("one", None), k.bound_claim("two", None))
    stage.add(k.bound_claim("solo", None, mode="ReadWriteOncePod"), k.deployment("first", claims=["one"]))
    stage.add(k.deployment("solo", 2, claims=["solo"]))
    stage.add(k.deployment("second", claims=["two"]), k.deployment("sharing", cpu="4", claims=["one"]))
    result = look()
    assert "a-0 has 2 attached, of 2 allowed" in result.of("second")["volume-limit"].summary
    assert result.of("solo").keys() == {"volume-in-use"}
    assert result.of("sharing").keys() == {ROOM}


def test_a_spread_that_counts_a_tainted_node_leads_to_the_taint(stage, look):
    stage.add(pool("a"), k.node("cp", taints=[k.taint("node-role.kubernetes.io/control-plane")]))
    stage.add(k.deployment("web", 2, topologySpreadConstraints=k.spread("web", k.HOST)))
    found = look().of("web")
    assert found["topology-spread"].because[0] == found["untolerated-taint"].id
    assert "nodeTaintsPolicy" in found["topology-spread"].summary


def test_workloads_that_lost_the_same_node_are_one_problem(stage, look):
    stage.add(k.node("a"), k.node("b", zone=k.ZONES[1]), filler("a", "4"), k.storage_class())
    stage.cordon("b")
    stage.add(k.bound_claim("data", k.ZONES[1]), k.deployment("web"))
    stage.add(k.deployment("db", claims=["data"]), k.service("db"))
    (problem,) = look().problems
    assert problem.impact == "shop/db is down: 0 of 1 ready. 1 other pod is Pending."
    assert problem.why[1] == "b is cordoned."
