from collections import Counter

import pytest

from tests import build
from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import GROUP, POOL, TYPE, A, B, C, codes, group, pool, rule, status, waiting
from tests.lab import objects as k
from vacancy.autoscaler.scale_up import group_template, scale_up
from vacancy.fit.cluster import WAITING
from vacancy.simulate.nodes import add_nodes, node_like
from vacancy.simulate.placing import place


def groups(*flags, maximum=5, **options):
    node = m.full_node("a", {GROUP: "general"})
    return [*m.cluster_autoscaler(*flags, **options), *node, status(group("general", maximum=maximum))]


def pools(**spec):
    return [
        *m.karpenter(),
        m.node_class(),
        pool("default", rule("karpenter.k8s.aws/instance-family", "m5"), **spec),
    ]


def cluster_of(*manifests):
    return build.cluster(*manifests, captured_at=m.NOW)


def grown(*manifests, **options):
    cluster = cluster_of(*manifests)
    return scale_up(cluster, cluster.waiting_rows(), **options)


def sizes(result):
    return sorted((template.node.instance_type, number) for template, number in result.nodes.items())


def test_it_adds_as_many_nodes_as_the_pods_need():
    result = grown(groups(), waiting(9))
    assert (result.described, result.unplaced, result.unknown) == ("Cluster Autoscaler adds 3 nodes", [], "")


@pytest.mark.parametrize(
    "manifests", [groups(maximum=3), groups("--max-nodes-total=4"), groups("--cores-total=0:16")]
)
def test_it_stops_at_a_limit(manifests):
    result = grown(manifests, waiting(9))
    assert (result.nodes.total(), len(result.unplaced), result.at_limit) == (2, 1, ["general"])


def test_a_limit_can_be_raised():
    assert not grown(groups(maximum=1), waiting(9), limits={"general": {"nodes": 4}}).unplaced
    assert not grown(pools(limits={"cpu": "0"}), waiting(9), limits={"default": {"cpu": 16_000}}).unplaced
    assert grown(pools(), waiting(9), limits={"default": {"cpu": 4000}}).at_limit == ["default"]


def test_a_lost_node_frees_its_share_of_the_maximum():
    cluster = cluster_of(groups(maximum=1)).fork()
    row = cluster.nodes.row["a"]
    (pod,) = cluster.rows_on(row)
    cluster.bind(pod, WAITING)
    cluster.remove_nodes([row])
    assert (scale_up(cluster, [pod]).nodes.total(), cluster.waiting_rows()) == (1, [pod])


def test_a_node_that_a_simulation_added_counts_towards_the_maximum():
    cluster = cluster_of(groups(maximum=2), waiting(5)).fork()
    add_nodes(cluster, [node_like(group_template(cluster, "general").node, "added")])
    assert len(scale_up(cluster, cluster.waiting_rows()).unplaced) == 1


def test_karpenter_sizes_its_node_for_all_the_replicas_and_within_its_limit():
    assert sizes(grown(pools(), waiting(7, cpu="2"))) == [("m5.4xlarge", 1)]
    tight = grown(pools(limits={"cpu": "24"}), waiting(10, cpu="2"))
    assert (sizes(tight), tight.unplaced) == ([("m5.2xlarge", 1), ("m5.4xlarge", 1)], [])


@pytest.mark.parametrize("rules", [{"topologySpreadConstraints": k.spread("web")}, {"hostPort": 80}, {}])
def test_the_nodes_that_it_names_hold_the_pods(rules):
    ports = {"containers": [k.container(cpu="1", ports=[{"hostPort": 80}])]} if "hostPort" in rules else rules
    occupied = [each for zone in (A, B, C) for each in m.full_node(zone, {}, zone)]
    cluster = cluster_of(pools(), occupied, waiting(8, **ports)).fork()
    result = scale_up(cluster, cluster.waiting_rows())
    add_nodes(cluster, [node_like(each.node, f"n{at}") for at, each in enumerate(result.nodes.elements())])
    assert len(place(cluster, cluster.waiting_rows())) == 8 and not result.unplaced


def test_no_node_comes_in_a_lost_zone():
    assert {each.node.zone for each in grown(pools(), waiting(), lost_zones=[A, B]).nodes} == {C}
    assert grown(groups(), waiting(), lost_zones=[A]).unplaced


@pytest.mark.parametrize("manifests", [groups(), pools()])
def test_a_mistyped_selector_gets_no_node(manifests):
    result = grown(manifests, waiting(nodeSelector={"teem": "a"}))
    assert (result.nodes, len(result.unplaced), result.unknown, result.at_limit) == (Counter(), 1, "", [])


def test_an_empty_group_makes_a_refusal_unknown():
    assert (
        "gpu"
        in grown(groups()[:-1], status(group("general"), group("gpu", nodes=0)), waiting(cpu="8")).unknown
    )


def test_an_autoscaler_that_is_down_or_loses_its_node_adds_nothing():
    assert "not running" in grown(groups(state="crashing"), waiting()).stopped
    cluster = cluster_of(pools(), waiting()).fork()
    cluster.remove_nodes([cluster.nodes.row["system"]])
    result = scale_up(cluster, cluster.waiting_rows())
    assert not result.nodes and "without a node" in result.stopped


def test_an_empty_pool_has_a_template():
    cluster = cluster_of(pools())
    node = group_template(cluster, "default", "m5.2xlarge", B).node
    assert (node.labels[POOL], node.labels[TYPE], node.zone) == ("default", "m5.2xlarge", B)
    assert group_template(cluster, "default", "c5.large") is group_template(cluster, "other") is None


def test_the_table_says_how_many_nodes_are_needed_and_whether_the_limit_allows_them():
    enough, short = (m.prospect(groups(maximum=maximum), waiting(9)) for maximum in (4, 3))
    assert (enough.nodes, codes(enough), short.nodes, codes(short)) == (3, [], 3, ["autoscaler-at-limit"])
    assert (
        short.summary
        == "The limit of node group general leaves room for only 8 of 9 pods. They need 3 new nodes."
    )
