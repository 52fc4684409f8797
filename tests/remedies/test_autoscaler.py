import json
import shlex

from tests import build
from tests.autoscaler import manifests as m
from tests.autoscaler.manifests import GROUP, POOL, TYPE, A, B, C, group, pool, rule, status, waiting
from tests.lab import objects as k
from vacancy.autoscaler.controller import trust
from vacancy.review.analysis import analyse


def report(*manifests):
    return analyse(build.snapshot(*manifests, captured_at=m.NOW)).report


def remedy(kind, *manifests):
    return next(each for each in report(*manifests).remedies if kind in each.kind)


def at_maximum(*flags, maximum=1):
    node = m.full_node("a", {GROUP: "general"})
    return [*m.cluster_autoscaler(*flags), *node, status(group("general", maximum=maximum))]


def limited(**limits):
    own = pool("default", rule(TYPE, "m5.xlarge", "m5.4xlarge"), limits=limits, used={"cpu": "4"})
    return [*m.karpenter(), m.node_class(), own, *m.full_node("a", {POOL: "default"})]


def test_a_maximum_is_raised_by_just_enough():
    found = remedy("raise-maximum", at_maximum(), waiting(5))
    assert (
        found.summary
        == "Raise the maximum of node group general from 1 to 3, to add 2 m5.xlarge nodes in eu-west-1a."
    )
    assert found.commands[0].endswith("--nodegroup-name=general --scaling-config maxSize=3")
    assert found.undo[0].endswith("maxSize=1")
    assert ([(each.like, each.count) for each in found.add_nodes], len(found.places)) == ([("a", 2)], 5)
    assert found.proven


def test_for_a_crowd_the_maximum_makes_room_for_the_nodes_already_proven():
    crowd = [build.deployed(k.deployment(f"web{n}", 5, cpu="1"), *[None] * 5) for n in range(12)]
    found = remedy("raise-maximum", at_maximum(), *crowd)
    (nodes,) = found.add_nodes
    assert f"from 1 to {1 + nodes.count}," in found.summary and len(found.places) == 60


def test_a_maximum_that_would_not_help_is_rejected():
    found = report(at_maximum(), waiting(nodeSelector={"disk": "ssd"}))
    assert "raise-maximum" not in [each.kind for each in found.remedies]
    (futile,) = (each for each in found.rejected_remedies if each.kind == "raise-maximum")
    assert futile.places == [] and "disk=ssd" in futile.outcome


def test_a_cluster_limit_is_raised_in_its_own_unit():
    found = remedy("raise-limit", at_maximum("--cores-total=0:8", maximum=9), waiting(5))
    assert found.summary.startswith("Raise --cores-total of Deployment/kube-system/cluster-autoscaler to 16,")


def test_a_pools_limit_is_patched_and_proven_on_copies_of_its_nodes():
    pods = waiting(3, cpu="3", topologySpreadConstraints=k.spread("web"))
    found = remedy("raise-limit", limited(cpu="6"), m.full_node("b", {}, B), m.full_node("c", {}, C), pods)
    assert found.proven and sorted(each.labels.get(k.ZONE, A) for each in found.add_nodes) == [A, B, C]
    assert json.loads(shlex.split(found.commands[0])[-1]) == [
        {"op": "test", "path": "/spec/limits/cpu", "value": "6"},
        {"op": "replace", "path": "/spec/limits/cpu", "value": "16"},
    ]


def test_a_type_that_the_pool_does_not_run_yet_is_labelled_so():
    remedies = report(limited(cpu="6"), waiting(cpu="10")).remedies
    (found,) = (each for each in remedies if each.kind == "raise-limit")
    assert found.summary.startswith("Raise the limit of NodePool default to 20 CPU, to add 1 m5.4xlarge node")
    assert not found.proven


def test_a_reinstall_begins_with_the_missing_definitions():
    definitions = m.definitions("nodepools.karpenter.sh", "ec2nodeclasses.karpenter.k8s.aws")
    account = k.resource("v1", "ServiceAccount", "karpenter", "karpenter")
    found = remedy("reinstall", m.system(), m.full_node("a", {}), pool(), definitions, account, waiting())
    assert (found.kind, found.aim, found.proven) == ("install-crds + reinstall-controller", "root", False)
    assert found.commands[0].startswith("helm show crds") and "-n karpenter upgrade" in found.commands[-1]


def test_a_reinstall_is_not_advised_if_no_pool_would_help():
    found = report(m.system(), m.full_node("a", {}), pool(taints=[k.taint("gpu")]), waiting())
    assert not any("reinstall" in each.kind for each in found.remedies)


def test_the_mended_trust_policy_admits_the_controller_and_whom_it_did_before():
    old, new = (f"system:serviceaccount:{namespace}:karpenter" for namespace in ("karpenter", "kube-system"))
    broken = [*m.karpenter("crashing", AWS_ROLE_ARN=m.ROLE), m.role(m.trust_policy(old))]
    update, restart = remedy("trust", broken, m.full_node("a", {}), pool(), waiting()).commands
    policy = json.loads(shlex.split(update)[-1])
    assert [trust.refuses_account(policy, subject) for subject in (old, new)] == [None, None]
    assert restart.endswith("rollout restart deployment/karpenter")


def test_a_stopped_controller_is_started_even_if_its_groups_are_unknown():
    found = remedy("start", m.cluster_autoscaler(state="zero"), m.full_node("a", {}), waiting())
    assert found.commands[0].endswith("--current-replicas=0 --replicas=1")
    assert found.outcome.startswith("Not simulated")


def test_a_node_on_its_way_means_waiting():
    coming = status(group("general", target=2, scale_up="InProgress"))
    assert report(at_maximum()[:-1], coming, waiting()).remedies[0].kind == "wait"


def test_a_drifted_image_has_a_repair_although_nothing_is_pending():
    (repair,) = report(m.karpenter(tag="1.6.3")).autoscaler.controllers[0].repairs
    assert repair.commands[0].endswith("--version 1.8.1 --reset-then-reuse-values")
