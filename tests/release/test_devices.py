"""A release whose pods claim devices."""

import pytest

from tests.lab import device_objects as d
from tests.lab import objects as k
from tests.release.checks import check

LIVE = [
    d.device_class(),
    d.resource_slice("a", d.gpus(4)),
    d.claim("other", d.ask()),
    d.template("old", d.ask()),
]
LLAMA = k.deployment("llama", 2, resourceClaims=d.from_template("gpus"))


@pytest.mark.parametrize(("count", "outcome"), [(2, "completes"), (3, "stalls")])
def test_its_own_claim_template_is_in_force_for_the_rollout(count, outcome):
    [rollout] = check(d.template("gpus", d.ask(count)), LLAMA, live=LIVE).rollouts
    assert rollout.outcome == outcome


def test_a_template_that_is_nowhere_is_named():
    [rollout] = check(LLAMA, live=LIVE).rollouts
    assert (rollout.outcome, rollout.message) == (
        "stalls",
        "nothing, as ResourceClaimTemplate gpus does not exist.",
    )
