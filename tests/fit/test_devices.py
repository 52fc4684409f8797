"""What the recorded and differential tests do not reach: limits, missing input, forks and 1.37."""

import subprocess
import sys
from random import Random

import pytest

from tests import build
from tests.build import running
from tests.corpus import CANARY, DEVICES, VERDICTS
from tests.lab import device_objects as d
from tests.lab import objects as k
from vacancy.cluster import serial
from vacancy.cluster.devices import Device
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fit.devices import selection, state
from vacancy.fit.devices.cel import evaluate
from vacancy.fit.devices.claims import PodClaim, claims_of
from vacancy.fit.devices.expressions import names_read
from vacancy.fit.loads import resource_loads
from vacancy.fit.shapes import judge_waiting
from vacancy.fit.verdict import judge
from vacancy.intake.read import read
from vacancy.simulate.nodes import add_nodes, node_like
from vacancy.simulate.placing import place

A = d.ATTRIBUTES
GPUS = f"{d.DRIVER}/devices"
COLLECTED = dict.fromkeys(("ResourceClaim", "ResourceSlice", "DeviceClass"), Coverage.COLLECTED)


def cluster_with(devices, *more, **options):
    return build.cluster(k.node("a"), d.resource_slice("a", devices), d.device_class(), *more, **options)


def verdict(devices, *asks, constraints=(), more=(), **options):
    claim, pod = d.claim("want", *asks, constraints=constraints), k.pod("job", resourceClaims=d.named("want"))
    return judge_waiting(cluster_with(devices, claim, pod, *more, **options))[0].verdict


def answer(found):
    return [gap.code for gap in found.unknowns] or bool(found.feasible.any())


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"{A}.driverVersion.isLessThan(semver('1.2.0'))", True),
        (f"{A}.driverVersion.isGreaterThan(semver('1.2.0-rc.9'))", True),
        (f"{A}.driverVersion == semver('v01.2.0-rc.10+other', true)", True),
        (f"device.capacity['{d.DRIVER}'].memory.add(1024).compareTo(quantity('2Ki')) == 0", True),
        ("isQuantity('1K') || isSemver('1.2')", False),
        ("has(device.attributes['other.example.com'].index)", False),
        ("device.attributes['other.example.com'].index == 0", "no such key: index"),
        (f"{A}.driverVersion.compareTo(quantity('1')) == 0", "no such overload"),
        (f"'a.io' in device.attributes || has(device.attributes['a.io'].x) || {A}.index == 1", False),
        (f"{A}.index", None),
        ("url('https://example.com').getHost() == ''", None),
        ("1 +", None),
    ],
)
def test_a_selector_matches_fails_or_is_unknown(expression, expected):
    manifest = d.device("gpu", {"index": 0, "driverVersion": "1.2.0-rc.10+build"}, memory="1Ki")
    device = serial.from_json(serial.to_json(manifest), Device)
    assert evaluate(expression, d.DRIVER, device) == expected


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        (f"device.driver == 'x' && {A}.?a.orValue(1) == {A}['b']", ("a", "b")),
        (f"cel.bind(g, {A}, g.a == 1 && 'b' in g)", ("a", "b")),
        (f"cel.bind(g, {A}, g.size() == 1)", None),
        (f"{A}['uu' + 'id'] == 'x'", None),
        (f"{A}.exists(name, {A}[name] == 'x')", None),
    ],
)
def test_devices_share_an_evaluation_only_by_what_the_selector_provably_reads(expression, names):
    assert names_read(expression) == names


@pytest.mark.parametrize(
    "expression",
    [
        "cel.bind(a, 'x', "
        + "".join(f"cel.bind({b}, {'+'.join(a * 30)}, " for a, b in ("ab", "bc", "cd", "de", "ef"))
        + "f == ''"
        + ")" * 6,
        "'aaaa'" + ".replace('a', 'aaaaaaaaaaaaaaaa')" * 9 + " == ''",
        "".join(f"[{'1,' * 30}1].all({name}, " for name in "abcd") + "true" + ")" * 4,
        "true" + " " * 11_000,
    ],
    ids=["copies", "replacements", "loops", "length"],
)
def test_a_costly_selector_is_unknown(expression):
    assert answer(verdict(d.gpus(1), d.ask(1, expression))) == ["devices-undecided"]


def test_past_the_limit_on_evaluations_the_answer_is_unknown(monkeypatch):
    last = d.ask(1, f"{A}.index == 7")
    assert answer(verdict(d.gpus(8), last)) is True
    monkeypatch.setattr(selection, "MOST_EVALUATIONS", 5)
    assert answer(verdict(d.gpus(8), last)) == ["devices-undecided"]


def test_like_devices_are_not_tried_in_every_order():
    assert answer(verdict(d.gpus(30), *[d.ask()] * 31)) is False


def test_past_the_limit_on_the_search_the_answer_is_unknown(monkeypatch):
    monkeypatch.setattr(state, "MOST_STEPS", 2_000)
    apart = [{"distinctAttribute": f"{d.DRIVER}/index"}]
    assert answer(verdict(d.gpus(12), *[d.ask()] * 13, constraints=apart)) == ["devices-undecided"]


def test_more_than_32_devices_in_a_claim_is_an_error():
    assert verdict(d.gpus(40), d.ask(33)).message.endswith("devices 33 exceeds the claim limit of 32")


@pytest.mark.parametrize("absent", ["ResourceSlice", "DeviceClass", "ResourceClaim"])
def test_a_kind_that_was_not_collected_is_a_gap_and_not_a_refusal(absent):
    objects = [d.resource_slice("a", d.gpus(1)), d.device_class(), d.claim("want", d.ask())]
    objects = [
        k.node("a"),
        k.pod("job", resourceClaims=d.named("want")),
        *(o for o in objects if o["kind"] != absent),
    ]
    [unseen], [seen] = (judge_waiting(build.cluster(*objects, recorded=each)) for each in ({}, COLLECTED))
    assert (len(unseen.verdict.unknowns), unseen.verdict.rejections) == (1, [])
    assert answer(seen.verdict) is False


def test_the_beta_api_is_a_gap():
    assert answer(verdict(d.gpus(1), d.ask(2), version="v1.33.4")) == ["dynamic-resources"]


def test_the_stable_api_shows_that_the_server_is_newer_than_its_kubelets():
    node = k.node("old")
    node["status"]["nodeInfo"] = {"kubeletVersion": "v1.33.4"}
    assert answer(verdict(d.gpus(1), d.ask(2), more=[node], version="")) is False


def test_the_cel_library_is_loaded_only_for_devices():
    script = (
        "import sys, pathlib; from vacancy.intake.read import read;"
        "from vacancy.review.analysis import analyse;"
        "analyse(read([pathlib.Path(sys.argv[1])])); sys.exit('cel_expr_python' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, min(VERDICTS.glob("*.gz"))], check=True)


def test_opaque_configuration_and_drivers_reports_are_not_kept():
    config = [{"opaque": {"driver": d.DRIVER, "parameters": {"token": CANARY}}}]
    claim, template = d.allocated("held", "a", ["gpu-0"]), d.template("one", d.ask())
    for devices in (claim["spec"], claim["status"]["allocation"], template["spec"]["spec"]):
        devices["devices"]["config"] = config
    claim["status"]["devices"] = [{"data": CANARY, "networkData": {"ips": [CANARY]}}]
    kept = serial.to_json(list(build.snapshot(claim, template, d.device_class(config=config)).objects()))
    assert b"gpu-0" in kept and CANARY.encode() not in kept


def partitions():
    def part(name, **counters):
        drawn = {"counterSet": "gpu", "counters": {key: {"value": value} for key, value in counters.items()}}
        return d.device(name, {"profile": name.rstrip("01")}) | {"consumesCounters": [drawn]}

    return [part("whole", memory="80Gi"), part("half0", memory="40Gi"), part("half1", memory="40Gi")]


@pytest.mark.parametrize(("profile", "fits"), [("whole", False), ("half", True)])
def test_partitions_draw_on_counters_in_a_slice_of_their_own(profile, fits):
    counters = [{"name": "gpu", "counters": {"memory": {"value": "80Gi"}}}]
    cluster = build.cluster(
        k.node("a"),
        d.resource_slice("a", partitions(), slices=2),
        d.resource_slice("a", [], slices=2, sharedCounters=counters),
        d.device_class(),
        d.allocated("held", "a", ["half0"]),
        d.claim("want", d.ask(1, f"{A}.profile == '{profile}'")),
        k.pod("job", resourceClaims=d.named("want")),
        version="v1.36.2",
    )
    assert answer(judge_waiting(cluster)[0].verdict) is fits
    load = resource_loads(cluster)[GPUS]
    assert (load.allocatable.tolist(), load.requested.tolist()) == ([1], [1])


def test_a_partition_that_a_taint_refuses_keeps_its_counters_as_upstream():
    whole, *halves = partitions()
    counters = [{"name": "gpu", "counters": {"memory": {"value": "80Gi"}}}]
    published = d.resource_slice(
        "a", [whole | {"taints": [k.taint("ecc")]}, *halves], sharedCounters=counters
    )
    waiting = [d.claim("want", d.ask()), k.pod("job", resourceClaims=d.named("want"))]
    [shape] = judge_waiting(build.cluster(k.node("a"), published, d.device_class(), waiting))
    assert answer(shape.verdict) is False


def test_a_claim_that_no_pod_uses_is_deallocated_when_it_keeps_the_pod_off_a_node():
    pod = k.pod("job", resourceClaims=d.named("old"))
    [shape] = judge_waiting(cluster_with(d.gpus(1), d.allocated("old", "gone", ["gpu-0"]), pod))
    assert (
        "available on the node. deallocation of ResourceClaim completed, preemption" in shape.verdict.message
    )


def test_replicas_whose_claims_differ_do_not_share_a_verdict():
    *owners, one, other = build.deployed(
        k.deployment("job", 2, resourceClaims=d.from_template("one")), None, None
    )
    for pod in (one, other):
        pod["status"] = {
            "resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": pod["metadata"]["name"]}]
        }
    shapes = judge_waiting(
        cluster_with(d.gpus(1), owners, one, other, build.owned(d.claim("job-0", d.ask()), one))
    )
    assert [[each.code for each in shape.verdict.rejections] for shape in shapes] == [
        [],
        ["device-claim-missing"],
    ]


def test_placed_pods_hold_their_devices_in_their_own_fork_until_they_leave():
    pods = [k.pod(f"job-{i}", resourceClaims=d.from_template("two")) for i in range(3)]
    cluster = cluster_with(d.gpus(5), d.template("two", d.ask(2)), pods, recorded=COLLECTED)
    fork = cluster.fork()
    assert place(fork, [0, 1, 2]) == [0, 1]
    assert [resource_loads(each)[GPUS].requests.tolist() for each in (fork, cluster)] == [
        [2, 2, 0],
        [0, 0, 0],
    ]
    fork.bind(0, WAITING)
    assert place(fork, [2, 0]) == [2]


def test_a_shared_claim_is_freed_only_by_its_last_pod():
    users = [running(k.pod(name, resourceClaims=d.named("shared")), "a") for name in ("one", "two")]
    waiting = [d.claim("want", d.ask()), k.pod("job", resourceClaims=d.named("want"))]
    fork = cluster_with(d.gpus(1), users, d.allocated("shared", "a", ["gpu-0"], "one", "two"), waiting).fork()
    fork.remove(0)
    assert place(fork, [2]) == []
    fork.remove(1)
    assert place(fork, [2]) == [2]


@pytest.mark.parametrize(("selector", "nodes"), [(d.LARGE, ["new"]), (f"{A}.uuid == 'GPU-1'", [])])
def test_a_new_node_has_its_models_hardware_but_not_its_very_parts_or_their_taints(selector, nodes):
    devices = [each | {"taints": [k.taint("ecc")]} for each in d.gpus(1, uuid="GPU-1")]
    waiting = [d.claim("want", d.ask(1, selector)), k.pod("job", resourceClaims=d.named("want"))]
    fork = cluster_with(devices, waiting).fork()
    add_nodes(fork, [node_like(fork.nodes.items[0], "new")])
    assert fork.nodes.named(judge(fork.waiting()[0], fork).feasible) == nodes


@pytest.mark.parametrize("path", sorted(DEVICES.glob("*1.json.gz")), ids=lambda path: path.name)
def test_nodes_that_share_a_search_would_each_get_its_answer(path):
    random, fork = Random(1), Cluster.of(read([path])).fork()
    add_nodes(fork, [node_like(model, f"new-{model.name}") for model in fork.nodes.items[:6]])
    for row in random.sample(fork.waiting_rows(), 30):
        place(fork, [row])
        fork.remove(random.choice(fork.rows_on(random.randrange(len(fork.nodes))) or [row]))
        claims = [
            each.devices
            for each in claims_of(fork.pods.items[row], fork.snapshot)
            if isinstance(each, PodClaim)
        ]
        demand = fork.devices.demand(claims, fork.nodes)
        one_by_one = [fork.devices.search(demand, fork.nodes, node)[0] for node in range(len(fork.nodes))]
        for found, nodes in fork.devices.allocatable(demand, fork.nodes).items():
            assert nodes.tolist() == [each == found for each in one_by_one]


def test_1_37_names_the_device_that_a_selector_failed_on():
    message = verdict(d.gpus(1), d.ask(1, f"{A}.model == 'A100'"), version="v1.37.0").message
    assert (
        f"selector #0 on device {d.DRIVER}/a/gpu-0: CEL runtime error: no such key: model. consider"
        in message
    )
