"""The autoscaler's part in what-ifs, readiness and release checks."""

import json

import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.lab import objects as k
from vacancy.capacity.growth import simulate_growing
from vacancy.cluster.errors import InvalidInput
from vacancy.intake.files import File
from vacancy.readiness.evaluation import Evaluation
from vacancy.readiness.questions import readiness
from vacancy.release.check import Policy, check_release
from vacancy.release.manifests import read_manifests
from vacancy.simulate.options import parse_change

A, B, _ = k.ZONES
XLARGE = m.rule(m.TYPE, "m5.xlarge")


def full_nodes(labels, **spec):
    nodes = [
        k.node(name, zone=zone, labels={m.TYPE: "m5.xlarge", **labels}) for name, zone in (("a", A), ("b", B))
    ]
    return [*nodes, *build.deployed(k.deployment("web", 2, cpu="3", **spec), "a", "b")]


def with_karpenter(cpu="1000", state="running", *more, **spec):
    pool = m.pool("default", XLARGE, limits={"cpu": cpu}, used={"cpu": "8"})
    return [
        m.karpenter(state),
        m.definitions(),
        pool,
        m.node_class(),
        full_nodes({m.POOL: "default"}, **spec),
        *more,
    ]


def with_groups(maximum):
    status = m.status(m.group("general", nodes=2, maximum=maximum))
    return [m.cluster_autoscaler(), status, full_nodes({"eks.amazonaws.com/nodegroup": "general"})]


def cluster_of(manifests):
    return build.cluster(*manifests, captured_at=m.NOW)


def ask(manifests, *changes):
    return simulate_growing(cluster_of(manifests), [parse_change(*each.split(" ", 1)) for each in changes])


def check(manifests, release):
    rendered = read_manifests([File("release.json", json.dumps(release).encode(), False)])
    return check_release(rendered, cluster_of(manifests).snapshot, Policy())


@pytest.mark.parametrize(
    ("manifests", "name"), [(with_karpenter(), "Karpenter"), (with_groups(5), "Cluster Autoscaler")]
)
def test_a_what_if_gives_todays_answer_and_the_autoscalers(manifests, name):
    _, result = ask(manifests, "replicas web=4")
    assert (result.effect, len(result.pending)) == ("harms", 2)
    assert (result.final.effect, result.final.after.nodes) == ("safe", result.after.nodes + 2)
    assert result.final.summary == f"After {name} adds 2 nodes: No pod is left Pending."


@pytest.mark.parametrize(
    ("manifests", "raised"),
    [(with_karpenter("12"), "group-limit default=cpu=16"), (with_groups(3), "group-limit general=4")],
)
def test_it_grows_up_to_its_limit_and_further_once_that_is_raised(manifests, raised):
    _, limited = ask(manifests, "replicas web=4")
    assert (limited.final.effect, len(limited.final.pending)) == ("harms", 1)
    assert "limit stops" in limited.autoscaler
    assert ask(manifests, raised, "replicas web=4")[1].final.effect == "safe"


def test_no_node_comes_in_a_zone_that_is_lost():
    world, result = ask(with_karpenter(), f"lose-zone {B}")
    assert result.final.effect == "safe"
    assert world.cluster.nodes.items[-1].zone != B
    pinned = with_karpenter(
        affinity={
            "nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": [{"matchExpressions": [m.rule(k.ZONE, B)]}]
                }
            }
        }
    )
    assert ask(pinned, f"lose-zone {B}")[1].final.effect == "harms"


def test_an_autoscaler_that_is_down_adds_nothing():
    _, result = ask(with_karpenter(state="crashing"), "replicas web=3")
    assert (result.autoscaled, result.autoscaler) == (None, "Karpenter is not running, so it adds no node.")


def test_nodes_can_be_added_from_an_empty_pool():
    manifests = with_karpenter("8", "zero", m.pool("spare", m.rule(m.TYPE, "m5.xlarge", "m5.4xlarge")))
    world, result = ask(manifests, f"add-nodes spare:m5.4xlarge=1@{B}", "replicas web=6")
    node = world.cluster.nodes.items[-1]
    assert (node.pool, node.instance_type, node.zone, result.pending) == ("spare", "m5.4xlarge", B, {})
    with pytest.raises(InvalidInput, match=r"no c5\.large that spare could add"):
        ask(manifests, "add-nodes spare:c5.large")
    with pytest.raises(InvalidInput, match="did you mean spare"):
        ask(manifests, "group-limit spar=cpu=1")
    with pytest.raises(InvalidInput, match="no limit on cpu"):
        ask(with_groups(3), "group-limit general=cpu=100")


def test_readiness_counts_on_new_nodes_and_says_so():
    question = readiness(cluster_of(with_karpenter())).questions[2]
    assert (question.answer, question.no_today) == ("yes", 2)
    assert question.summary == "3 of 3 nodes can be drained. With today's nodes, 2 cannot."
    assert question.cases[0].reason.startswith(
        "Survives, after Karpenter adds 1 node. With today's nodes: 1 pod"
    )


def test_a_pool_at_its_limit_can_replace_a_lost_node_but_not_a_drained_one():
    lose, _, drain, _ = readiness(cluster_of(with_karpenter("8"))).questions
    assert (lose.answer, drain.answer) == ("yes", "no")
    assert drain.cases[0].reason.endswith("The autoscaler's limit stops default from growing.")


def test_growth_that_there_was_no_time_to_simulate_is_unknown():
    answers = Evaluation(cluster_of(with_karpenter()), lambda _: None, effort=20).answers()
    assert (answers["drain"]["a"].answer, answers["drain"]["a"].fails_today) == ("unknown", True)


def test_a_release_that_needs_new_nodes_passes_with_a_warning():
    result = check(with_karpenter(), k.deployment("new", 3, cpu="2"))
    assert (result.passed, [flaw.code for flaw in result.warnings]) == (True, ["needs-new-nodes"])
    assert [(each.outcome, each.today) for each in result.rollouts] == [("completes", "stalls")]


@pytest.mark.parametrize(
    ("cpu", "spec", "advice"),
    [("8", {}, "limit stops default"), ("1000", {"nodeSelector": {"karpenter.sh/nodepol": "default"}}, "")],
)
def test_a_release_fails_if_no_node_would_come(cpu, spec, advice):
    [flaw] = check(with_karpenter(cpu), k.deployment("new", 3, cpu="2", **spec)).violations
    assert (flaw.code, advice in flaw.advice) == ("will-not-fit", True)
