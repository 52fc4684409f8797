import re
from datetime import UTC, datetime, timedelta
from html import unescape
from xml.etree import ElementTree

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from apps.snapshots import stored
from apps.snapshots.frame import TABS
from apps.snapshots.templatetags.diagnosis import resource_title
from tests import build
from tests.corpus import CANARY, STAGES
from tests.lab import objects as k

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def get(client_of, viewer):
    client = client_of(viewer)

    def fetch(snapshot, name="detail", /, **query):
        response = client.get(reverse(f"snapshots:{name}", args=[snapshot.pk]), query, follow=True)
        assert response.status_code == 200
        return response.text

    return fetch


@pytest.fixture
def read(get):
    return lambda *place, **query: " ".join(unescape(strip_tags(get(*place, **query))).split())


def pools(**sizes):
    return [
        k.node(f"{pool}-{n:03}", labels={"agentpool": pool})
        for pool, size in sizes.items()
        for n in range(size)
    ]


def test_every_tab_of_every_recorded_snapshot_opens_without_the_canary(load, get):
    for stage in STAGES:
        snapshot = load(stage)
        for name in ("detail", "nodes", "node", "autoscaler", "whatif", "picture"):
            assert CANARY not in get(snapshot, name)


def test_the_diagnosis_shows_every_cause_fix_and_message(snapshot, read):
    page, report = read(snapshot), snapshot.report
    assert "orders-api needs 3 CPU and overshoots all 5 nodes" in page
    assert report.shapes[0].message in page
    assert "The same, word for word." in page
    assert len(report.causes) > 2
    assert all(each.summary in page for each in (*report.causes, *report.remedies, *report.rejected_remedies))
    assert all(fact.value in page for cause in report.causes for fact in cause.evidence)


def test_a_record_that_differs_stands_beside_the_computed_message(load, read):
    stale = {
        "type": "PodScheduled",
        "status": "False",
        "message": "0/7 nodes are available: 7 Too many pods.",
    }
    page = read(load([k.node("a"), k.pod("web", cpu="9") | {"status": {"conditions": [stale]}}]))
    assert "1 Insufficient cpu" in page
    assert stale["message"] in page
    assert "Trust the" in page


def test_choosing_a_pod_chooses_its_problem(load, get):
    snapshot = load("one-of-each/1-stuck")
    report = snapshot.report
    for problem in report.problems:
        for shape in report.shapes_of(problem):
            assert f"<h2>{problem.impact}</h2>" in unescape(get(snapshot, shape=shape))


def test_what_is_harmless_is_said_to_be(load, read):
    assert "Pending is normal for claim analytics/report-cache" in read(load("one-of-each/1-stuck"))


def test_the_autoscaler_table_gives_every_reason_of_every_group(load, read):
    snapshot = load("layered-blockers/1-stuck")
    options = snapshot.report.autoscaler.prospects[0].options
    assert len(options) == 4
    for page in (read(snapshot), read(snapshot, "autoscaler")):
        assert all(reason.summary in page for option in options for reason in option.reasons)


def test_a_crashing_controller_is_shown_with_its_root_and_its_repair(load, read):
    snapshot = load("idle-but-full/5-access-denied")
    assert "its trust policy admits only" in read(snapshot)
    page = read(snapshot, "autoscaler")
    assert "its trust policy admits only" in page
    assert "aws iam update-assume-role-policy" in page


def test_a_node_lists_the_blockers_that_the_scheduler_s_message_hides(load, read):
    snapshot = load(
        [k.node("a", taints=[k.taint("gpu")]), k.pod("web", cpu="9", nodeSelector={"disk": "ssd"})]
    )
    for page in (read(snapshot, "nodes"), read(snapshot, "node", name="a")):
        assert all(words in page for words in ("taint gpu:NoSchedule", "disk=ssd", "Needs 9 CPU, 4 CPU free"))


def test_a_large_cluster_opens_as_a_heat_map_and_drills_down(load, get):
    snapshot = load([*pools(web=60, batch=5), k.pod("big", cpu="5")])
    assert "60 short by up to 25%" in get(snapshot)
    pool = get(snapshot, within="batch")
    assert 'class="heat"' not in pool
    assert re.findall(r'hx-boost="false">([^<]+)', pool) == [f"batch-{n:03}" for n in range(5)]


def test_nodes_are_paged_and_can_be_searched(load, read):
    snapshot = load(pools(web=60, batch=5))
    assert "51–65 of 65" in read(snapshot, "nodes", page=2)
    found = read(snapshot, "nodes", q="BATCH")
    assert "batch-004" in found
    assert "web-0" not in found


def test_a_shape_that_was_not_packed_is_judged_when_asked_for(load, read, monkeypatch):
    for module in ("vacancy.review.wells.packing", stored.__name__):
        monkeypatch.setattr(f"{module}.MOST_SHAPES", 1)
    snapshot = load([k.node("a"), k.pod("first", cpu="5"), k.pod("second", cpu="7")])
    assert "second needs 7 CPU and overshoots the only node by 3." in read(snapshot, shape=1)


def test_the_slider_keeps_the_workload_and_runs_oldest_first(load, get):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    objects = [k.node("a"), *build.deployed(k.deployment("web", cpu="9"), None)]
    series = [load(objects, captured_at=start + timedelta(hours=hours)) for hours in (0, 1, 1, 2)]
    for snapshot in series:
        steps = re.findall(r'data-url="([^"]+)"', get(snapshot))
        assert steps == [f"{each.get_absolute_url()}?workload=Deployment%2Fshop%2Fweb" for each in series]


@pytest.mark.parametrize(
    ("objects", "words"),
    [([k.node("a")], "It holds no pods."), ([k.pod("web")], "This snapshot has no nodes.")],
    ids=["nodes alone", "a pod alone"],
)
def test_a_thin_snapshot_says_what_it_lacks(load, get, read, objects, words):
    snapshot = load(objects)
    assert words in read(snapshot)
    for name in TABS:
        get(snapshot, name.removeprefix("snapshots:"))


@pytest.mark.parametrize("value", ["", "-1", "9" * 5000, "²", MARKUP, "a\0b"])
def test_a_mistyped_address_still_opens_the_page(snapshot, get, value):
    query = dict.fromkeys(["shape", "problem", "workload", "resource", "group", "within", "page", "q"], value)
    for name in ("detail", "nodes", "picture", "whatif"):
        assert MARKUP not in get(snapshot, name, **query)


def test_cluster_text_stays_text(load, get):
    node = k.node("a", zone=MARKUP, labels={"agentpool": MARKUP}, taints=[k.taint(MARKUP)])
    snapshot = load([node, build.running(k.pod(MARKUP), "a"), k.pod("web", nodeSelector={MARKUP: MARKUP})])
    for name in ("detail", "nodes", "node", "picture"):
        page = get(snapshot, name)
        assert MARKUP not in page
        assert "&lt;script&gt;" in page


def test_the_picture_names_its_cluster_and_follows_the_switches(snapshot, get):
    words = " ".join(ElementTree.fromstring(get(snapshot, "picture", resource="memory")).itertext())
    assert str(snapshot) in words
    assert "memory" in words


class TestWhatIf:
    @pytest.fixture
    def stuck(self, load):
        return load([k.node("a"), *build.deployed(k.deployment("web", 2, cpu="3"), "a", None)])

    def test_the_form_leads_to_an_address_that_names_every_change(self, stuck, client_of, viewer):
        form = {"change": "cordon:a", "kind": "add-nodes", "target": " a ", "value": "2", "zone": "z"}
        address = reverse("snapshots:whatif", args=[stuck.pk])
        response = client_of(viewer).get(address, form)
        assert response.url == f"{address}?change=cordon%3Aa&change=add-nodes%3Aa%3D2%40z"

    def test_it_shows_the_nodes_before_and_after(self, stuck, read):
        page = read(stuck, "whatif", change="add-nodes:a=1")
        assert "Resolves 1 of 1 Pending pod." in page
        assert "overshoots the only node by 2" in page
        assert "newly placed" in page

    def test_requests_are_assembled_from_their_fields(self, stuck, read):
        page = read(
            stuck, "whatif", kind="requests", target="shop/web", container="app", cpu="500m", memory=""
        )
        assert "No pod is left Pending" in page

    def test_the_same_question_is_simulated_once(self, stuck, read):
        read(stuck, "whatif", change="lose-zone:" + k.ZONES[0])
        jobs = stuck.jobs.count()
        read(stuck, "whatif", change="lose-zone:" + k.ZONES[0], resource="memory")
        assert stuck.jobs.count() == jobs

    @pytest.mark.parametrize(
        ("change", "words"),
        [
            ("replicas:shop/web=many", "'many' is not a whole number"),
            ("teleport:a", "'teleport' is not a kind of change"),
            ("drain:nowhere", "nowhere"),
            ("remedy:99", "This report has no such fix."),
        ],
    )
    def test_a_wrong_change_is_named_and_the_earlier_ones_are_kept(self, stuck, get, change, words):
        page = unescape(get(stuck, "whatif", change=["cordon:a", change]))
        assert words in page.partition('role="alert"')[2]
        assert re.findall(r'name="change" value="([^"]+)"', page) == ["cordon:a"]

    @pytest.mark.parametrize(
        "typed",
        [
            {"kind": "requests", "target": "shop/web", "container": "app", "cpu": "1,5", "memory": "1GB"},
            {"kind": "requests", "target": "shop/wbe", "memory": "1Gi"},
            {"kind": "add-nodes", "target": "a", "value": "two", "zone": "z"},
            {"kind": "drain", "target": "nowhere"},
        ],
    )
    def test_the_form_keeps_a_change_that_was_refused(self, stuck, get, typed):
        page = unescape(get(stuck, "whatif", **typed))
        shown = re.search(r'<fieldset data-kind="([^"]+)" aria-label="[^"]+">(.*?)</fieldset>', page, re.S)
        assert {"kind": shown[1], **dict(re.findall(r'name="(\w+)" value="([^"]+)"', shown[2]))} == typed
        assert "Write it as" not in page

    def test_a_previewed_fix_shows_its_commands(self, load, read):
        snapshot = load("limitrange-rollout/2-stuck")
        assert snapshot.report.remedies[0].commands[0] in read(snapshot, "whatif", change="remedy:0")

    def test_the_picture_says_that_it_is_simulated(self, stuck, get):
        assert "Simulated on production" in get(stuck, "whatif_picture", change="add-nodes:a=1")

    def test_only_the_latest_are_kept(self, stuck, read, monkeypatch):
        monkeypatch.setattr("apps.snapshots.simulation.MOST_KEPT", 2)
        jobs = stuck.jobs.count()
        for number in (1, 2, 3, 1):
            assert "Resolves 1 of 1" in read(stuck, "whatif", change=f"add-nodes:a={number}")
        assert stuck.jobs.count() == jobs + 2

    def test_every_fix_can_be_previewed_with_the_outcome_that_it_promised(self, load, get, read):
        snapshot = load("idle-but-full/2-outage")
        previews = re.findall(r"\?change=(remedy|rejected):(\d+)", get(snapshot))
        assert {kind for kind, _ in previews} == {"remedy", "rejected"}
        for kind, index in previews:
            solved = "No pod is left Pending." in read(snapshot, "whatif", change=f"{kind}:{index}")
            assert solved == (kind == "remedy")


class TestReadiness:
    @pytest.fixture
    def tight(self, load):
        return load([k.node("a"), k.node("b"), *build.deployed(k.deployment("web", 2, cpu="3"), "a", "b")])

    def test_a_case_that_fails_leads_to_its_what_if(self, tight, get, read):
        assert "Can we lose any one node? No" in read(tight, "readiness_panel")
        assert "?change=remove-node:a" in get(tight, "readiness")
        assert "1 of 2 placed, 1 Pending" in read(tight, "whatif", change="remove-node:a")

    def test_a_yes_is_plain_only_when_every_pod_was_collected(self, load, read):
        elsewhere = build.deployed(k.deployment("dns", 1, "kube-system"), "a")
        objects = [k.node("a"), k.node("b"), *build.deployed(k.deployment("web", 1), "a")]
        whole, partial = load([*objects, *elsewhere]), load(objects)
        for tab in ("readiness", "readiness_panel"):
            assert "any one node? Yes" in read(whole, tab)
            assert "any one node? Only for the pods collected" in read(partial, tab)

    def test_a_large_snapshot_waits_to_be_asked(self, tight, read):
        type(tight).objects.update(is_large=True)
        assert "Find out whether" in read(tight, "readiness_panel")
        read(tight, "readiness")
        assert "Can we lose any one node? No" in read(tight, "readiness_panel")


@pytest.mark.parametrize("objects", [[k.node("a")], [k.node("a"), k.pod("web", cpu="9")]])
def test_a_page_with_commands_says_once_how_to_name_the_cluster(load, read, objects):
    assert read(load(objects)).count("export VACANCY_CONTEXT=NAME") == 1


def test_the_chosen_pod_follows_the_reader_to_the_nodes_tab(load, viewer, client_of):
    snapshot = load("one-of-each/1-stuck")
    page = client_of(viewer).get(snapshot.get_absolute_url(), {"shape": 2}).text
    assert f'href="/snapshots/{snapshot.pk}/nodes/?shape=2"' in page


def test_an_unknown_figure_links_to_what_supplies_it(load, get):
    page = get(load([k.node("a")]))
    assert '<a href="#supply">unknown</a>' in page and 'id="supply"' in page


def test_a_vendors_resource_keeps_its_spelling():
    names = ("memory", "example.com/fpga", "gpu.example.com")
    assert [resource_title(name) for name in names] == ["Memory", *names[1:]]
