import pytest

from tests import build
from tests.lab import objects as k
from tests.release.checks import check, codes
from vacancy.cluster.errors import InvalidInput


def rollout(strategy, replicas=3, **pod):
    spec = k.deployment("web", replicas, **pod)["spec"] | {"strategy": strategy}
    return k.resource("argoproj.io/v1alpha1", "Rollout", "web", "shop", spec=spec)


def test_a_rollout_with_typos_fails():
    result = check(rollout({"canary": {}}, resources={"requests": {"cpu": "500", "memory": "256m"}}))
    assert codes(result.violations) == ["request-typo", "large-request", "will-not-fit"]


@pytest.mark.parametrize(
    ("strategy", "outcome"),
    [
        ({"canary": {"steps": [{"setWeight": 20}]}}, "completes"),
        ({"canary": {"maxUnavailable": 0}}, "stalls"),
        ({"canary": {"trafficRouting": {"istio": {}}}}, "stalls"),
        ({"canary": {"trafficRouting": {"istio": {}}, "dynamicStableScale": True}}, "completes"),
        ({"blueGreen": {"activeService": "web"}}, "stalls"),
    ],
)
def test_a_rollout_needs_the_room_that_its_strategy_takes(strategy, outcome):
    web = rollout(strategy, 6, cpu="2")
    assert check(web, live=[build.deployed(web, *"aabbcc")]).rollouts[0].outcome == outcome
    assert check(web).passed


def test_blue_green_frees_no_room_until_every_new_pod_has_some():
    web = rollout({"blueGreen": {}}, 4, cpu="2")
    (found,) = check(web, live=[build.deployed(web, *"aabb")]).rollouts
    assert (found.old, found.new, found.pending) == (4, 2, 2)


def test_a_rollout_borrows_its_template_from_the_release_or_the_cluster():
    web, lender = rollout({"canary": {}}, 7), k.deployment("base", 0, cpu="2")
    del web["spec"]["template"]
    web["spec"]["workloadRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "base"}
    for result in (check(web, lender), check(web, live=[lender])):
        assert [flaw.object for flaw in result.violations] == ["Rollout/shop/web"]
    with pytest.raises(InvalidInput, match="refers to base"):
        check(web)
