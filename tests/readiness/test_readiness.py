import os
from collections import Counter

import msgspec
import pytest

from tests import build
from tests.autoscaler.manifests import bound_volume
from tests.corpus import INCIDENTS, STAGES
from tests.intake.samples import NODE_DESCRIPTION
from tests.lab import objects as k
from tests.remedies.random_workloads import STRATEGIES, RandomWorkloads
from vacancy.cluster import serial
from vacancy.cluster.errors import InvalidInput
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read
from vacancy.readiness.cases import case_of
from vacancy.readiness.evaluation import MOST_CASES, Evaluation
from vacancy.readiness.questions import Readiness, readiness
from vacancy.simulate.options import parse_change
from vacancy.simulate.replicas import uncreated
from vacancy.simulate.whatif import simulate, whatif

SEEDS = int(os.environ.get("VACANCY_TEST_READINESS_SEEDS", "200"))
KEYS = (k.HOST, k.ZONE)


class Ruled(RandomWorkloads):
    """Roomy and at rest, with affinity, spreads and volumes on most workloads."""

    def __init__(self, seed):
        super().__init__(seed)
        self.zones = {f"node-{i:02}": self.dice.choice(k.ZONES) for i in range(self.dice.choice([6, 20, 40]))}
        self.cpu, self.oddity = ["4", "16"], 0.02

    def pod_spec(self, app):
        dice, other = self.dice, self.dice.choice(self.apps)
        affinities = [
            rule(each, key) for rule in (k.apart_from, k.near) for each in (app, other) for key in KEYS
        ]
        spreads = [k.spread(app), k.spread(app), k.spread(app, k.HOST), k.spread(other)]
        rules = dice.maybe(0.4, affinity=dice.choice(affinities))
        return super().pod_spec(app) | rules | dice.maybe(0.5, topologySpreadConstraints=dice.choice(spreads))


def nodes(number, **options):
    return [k.node(f"n{i}", zone=k.ZONES[i % 3], **options) for i in range(number)]


def ask(option, *objects):
    return next(each for each in readiness(build.cluster(*objects)).questions if each.option == option)


def reasons(question):
    return {case.target: case.reason for case in question.cases}


def survey(cluster, **options):
    return Evaluation(cluster, lambda _: None, **options)


def goes_wrong(cluster, option, target):
    """Read from the what-if's published result alone."""
    result = whatif(cluster, [parse_change(option, target)])
    waited = {pod.key for pod in cluster.waiting()}
    # A StatefulSet's new pod has the name of the one that it replaces.
    renewed = {each.workload for each in result.workloads if each.after.pending} & {target}
    shrunk = [w for w in result.workloads if w.after.placed < min(w.before.placed, w.after.wanted)]
    stalled = [
        w
        for w in result.workloads
        if w.workload == target and (w.after.old or w.after.placed < w.after.wanted)
    ]
    refused = [
        line for line in result.refused if not line.startswith(tuple(set(uncreated(cluster)) - {target}))
    ]
    return bool(result.pending.keys() - waited or renewed or result.lost or refused or shrunk or stalled)


def test_every_shortcut_agrees_with_the_what_if():
    proven = Counter()
    for seed in range(SEEDS):
        cluster = (Ruled if seed % 2 else RandomWorkloads)(seed).cluster()
        for option, cases in survey(cluster).proven().items():
            for case in filter(None, cases.values()):
                proven[option, case.answer] += 1
                assert goes_wrong(cluster, option, case.target) == (case.answer == "no"), (seed, option, case)
                change = parse_change(option, case.target)
                assert case_of(simulate(cluster, [change]), case.target, change).answer == case.answer, (
                    seed,
                    case,
                )
    assert len(proven) == 7
    assert min(proven.values()) >= 2


@pytest.mark.parametrize("stage", STAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_answer_on_a_recorded_cluster_agrees_with_the_what_if(stage):
    cluster = Cluster.of(read([stage]))
    for option, cases in survey(cluster).answers().items():
        expected = {target: "no" if goes_wrong(cluster, option, target) else "yes" for target in cases}
        assert {
            target: "no" if case.fails_today else case.answer for target, case in cases.items()
        } == expected


def test_a_roomy_cluster_is_ready():
    result = readiness(build.cluster(nodes(3), build.deployed(k.deployment("web", 3), "n0", "n1", "n2")))
    assert [(each.answer, each.yes, each.cases) for each in result.questions] == [
        ("yes", n, []) for n in (3, 3, 3, 1)
    ]
    assert result.summary.startswith("The cluster can lose")
    assert {"no-new-nodes", "budgets-unseen"} <= {gap.code for gap in result.gaps}
    assert msgspec.json.decode(serial.to_json(result), type=Readiness) == result


def test_a_zonal_volume_ties_its_pod_to_the_only_node_there():
    result = readiness(Cluster.of(read([INCIDENTS / "idle-but-full" / "1-before"])))
    assert reasons(result.questions[1]).keys() == {"eu-west-1a", "eu-west-1b", "eu-west-1c"}
    assert "3 of 3 zones cannot be lost." in result.summary


def test_a_budget_stops_a_drain_but_not_a_loss():
    objects = (nodes(3), build.deployed(k.deployment("web", 1), "n1"), k.budget("web", minAvailable=1))
    assert reasons(ask("drain", *objects)) == {"n1": "1 eviction would be blocked by budget shop/web."}
    assert ask("remove-node", *objects).answer == "yes"


def test_a_bare_pod_does_not_come_back():
    question = ask("remove-node", nodes(3), build.running(k.pod("once"), "n2"))
    assert reasons(question) == {"n2": "No controller would recreate shop/once."}


@pytest.mark.parametrize(("unavailable", "answer"), [(0, "no"), (1, "yes")])
def test_a_full_cluster_rolls_out_only_by_stopping_a_pod_first(unavailable, answer):
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}}
    web = build.deployed(k.deployment("web", 2, cpu="3", strategy=strategy), "n0", "n1")
    assert ask("restart", nodes(2), web).answer == answer


@pytest.mark.parametrize("kind", [k.deployment, k.stateful_set])
def test_replicas_that_share_a_node_against_their_own_rule_cannot_be_replaced(kind):
    web = build.deployed(kind("web", 4, affinity=k.apart_from("web")), "n0", "n0", "n1", "n2")
    assert ask("restart", nodes(3), web).answer == "no"


def test_a_stateful_set_recreates_nothing_behind_a_pod_that_is_not_ready():
    database = build.deployed(k.stateful_set("db", 3), "n0", "n1", "n2")
    database[2]["status"] = {"phase": "Running"}
    assert reasons(ask("drain", nodes(9), database)) == {"n2": "db would not get every pod back."}


def test_a_stateful_set_with_a_gap_in_its_ordinals_is_not_taken_for_complete():
    owner, first, _, third = build.deployed(k.stateful_set("db", 2, cpu="5"), None, None, "n0")
    first["spec"] = first["spec"] | {"containers": [k.container()]}
    assert ask("drain", nodes(9), owner, first, third).yes == 0


def test_a_rollout_under_way_leaves_other_cases_provable():
    web = build.deployed(k.deployment("web", 2), "n0", "n1", None)
    for pod in web[2:4]:
        pod["metadata"]["labels"] = {"app": "web", "pod-template-hash": "r0"}
    cases = survey(build.cluster(nodes(20), web, build.deployed(k.deployment("api"), "n5"))).proven()
    assert (cases["drain"]["n5"].answer, cases["drain"]["n0"]) == ("yes", None)


def test_a_pod_that_was_pending_already_is_not_held_against_a_node():
    assert ask("remove-node", nodes(3), k.pod("huge", cpu="64")).answer == "yes"


def test_another_schedulers_pods_are_unknown():
    batch = build.deployed(k.deployment("batch", 1, schedulerName="volcano"), "n0")
    question = ask("remove-node", nodes(3), batch)
    assert (question.answer, question.summary) == ("unknown", "2 of 3 nodes can be lost. 1 is not known.")


def test_a_volume_that_was_not_collected_makes_every_question_unknown():
    database = build.deployed(k.deployment("db", claims=["data"]), "n0")
    result = readiness(build.cluster(nodes(9), database))
    assert [(each.answer, each.unknown) for each in result.questions] == [("unknown", 1)] * 4


def test_nodes_known_only_by_their_description_are_unknown(tmp_path):
    (tmp_path / "nodes.txt").write_text(NODE_DESCRIPTION)
    result = readiness(Cluster.of(read([tmp_path])))
    assert {each.answer for each in result.questions} == {"unknown"}
    assert "Only a node's description lists it" in result.questions[0].cases[0].reason


def test_two_billion_replicas_cost_no_more_than_the_room_that_there_is():
    cluster = build.cluster(nodes(12), build.deployed(k.deployment("web", 2_000_000_000), "n0", None))
    assert readiness(cluster).questions[3].answer == "no"
    assert len(cluster.pods) < 20_000


def test_replicas_with_a_disk_each_are_answered_without_a_verdict_each():
    names = [f"n{i}" for i in range(90)]
    maker = RandomWorkloads(0)
    maker.zones = {name: k.ZONES[i % 3] for i, name in enumerate(names)}
    maker.pod_spec = lambda app: {"topologySpreadConstraints": k.spread(app)}
    maker.dice.chance = lambda _: True
    cluster = build.cluster(nodes(90), maker.stateful_set("db", names))
    answers = survey(cluster, effort=100).answers()
    found = {option: {case.answer for case in cases.values()} for option, cases in answers.items()}
    assert found == {"lose-zone": {"no"}, "remove-node": {"yes"}, "drain": {"yes"}, "restart": {"yes"}}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("replicas", [1, 2, 3, 6])
def test_replicas_that_share_a_zonal_volume_cannot_be_spread(replicas, strategy):
    web = k.deployment(
        "web", replicas, strategy=strategy, claims=["data"], topologySpreadConstraints=k.spread("web")
    )
    cluster = build.cluster(
        nodes(9), bound_volume("data", k.ZONES[0]), build.deployed(web, *["n0"] * replicas)
    )
    [(target, proven)] = survey(cluster).proven()["restart"].items()
    assert proven or replicas < 3
    assert not proven or goes_wrong(cluster, "restart", target) == (proven.answer == "no")


def test_without_zone_labels_the_zone_question_is_unknown():
    question = ask("lose-zone", k.node("n0", zone=""))
    assert (question.answer, question.summary) == ("unknown", "No node has a zone label.")


def test_many_failures_are_counted_and_few_listed():
    names = [f"n{i}" for i in range(60)]
    question = ask("remove-node", nodes(60), build.deployed(k.deployment("web", 60, cpu="3"), *names))
    assert (question.no, len(question.cases)) == (60, MOST_CASES)


def test_what_the_effort_does_not_reach_is_unknown_and_never_guessed():
    cluster = RandomWorkloads(5).cluster()
    full, hurried = (survey(cluster, effort=effort).answers() for effort in (10**6, 60))
    pairs = {
        (case.answer, full[option][target].answer)
        for option, cases in hurried.items()
        for target, case in cases.items()
    }
    assert {hasty for hasty, _ in pairs} > {"unknown"}
    assert all(hasty in ("unknown", careful) for hasty, careful in pairs)


def test_a_snapshot_without_nodes_is_refused():
    with pytest.raises(InvalidInput, match="no nodes"):
        readiness(build.cluster(k.pod("alone")))
