import pytest

from tests.build import running
from tests.corpus import CANARY
from tests.intake.samples import MESSAGE, NODE_DESCRIPTION, as_json, keys
from tests.lab import objects as k
from vacancy.cluster.events import Event
from vacancy.cluster.pod import Pod
from vacancy.cluster.workloads import ReplicaSet

REFUSAL = 'Error creating: pods "api-7d-" is forbidden: exceeded quota: compute, requested: pods=1'
TABLE = f"""\
LAST SEEN   TYPE      REASON             OBJECT              MESSAGE
30s         Warning   FailedScheduling   pod/web-1           {MESSAGE}
9m          Warning   FailedScheduling   pod/web-1           0/2 nodes are available: 2 Insufficient cpu.
5s          Warning   FailedScheduling   pod/web-1           Failed to schedule pod, no nodepools found
4m          Warning   FailedScheduling   pod/web-2           {MESSAGE}
3m          Normal    Scheduled          pod/web-2           Successfully assigned shop/web-2 to a
2m          Warning   Unhealthy          pod/web-2           Readiness probe failed: {CANARY}
2m          Normal    Scheduled          pod/web-3           Successfully assigned shop/web-3 to b
1m          Warning   FailedMount        pod/web-3           MountVolume.SetUp failed for volume "keys"
1m          Warning   FailedCreate       replicaset/api-7d   {REFUSAL}
8m          Warning   FailedCreate       replicaset/ok-5c    {REFUSAL}
7m          Normal    SuccessfulCreate   replicaset/ok-5c    Created pod: ok-5c-x
"""
BLOCK = f"""\
Events:
  Type     Reason            Age              From               Message
  ----     ------            ----             ----               -------
  Warning  FailedScheduling  2m (x4 over 8m)  default-scheduler  {MESSAGE}
"""


def test_a_table_alone_gives_what_was_stuck_last(given):
    snapshot = given(TABLE)
    assert {pod.name: pod.spec.node_name for pod in snapshot.all(Pod)} == {"web-1": "", "web-3": "b"}
    assert snapshot.get(Pod, "web-1", "default").unscheduled.message == MESSAGE
    assert keys(snapshot, ReplicaSet) == ["default/api-7d"]
    assert snapshot.from_text
    assert CANARY not in repr(list(snapshot.objects()))


def test_beside_real_pods_a_table_adds_only_events_in_their_namespace(given):
    snapshot = given(as_json(running(k.pod("web-1"), "a")), TABLE)
    assert (keys(snapshot, Pod), keys(snapshot, ReplicaSet)) == (["shop/web-1"], [])
    assert sum(event.about == "Pod/shop/web-1" for event in snapshot.all(Event)) == 3


@pytest.mark.parametrize(
    "pasted",
    [
        BLOCK,
        BLOCK.splitlines()[-1],
        BLOCK.replace("default-scheduler", ""),
        f"$ kubectl describe po x\n{BLOCK}",
    ],
)
def test_a_bare_block_stands_for_its_pod(given, pasted):
    [pod] = given(pasted).all(Pod)
    assert (pod.name, pod.unscheduled.message) == ("unnamed", MESSAGE)


def test_a_bare_block_is_about_the_only_waiting_pod(given):
    waiting = k.pod("big") | {"status": {"phase": "Pending"}}
    [event] = given(as_json(waiting, running(k.pod("web"), "a")), BLOCK).all(Event)
    assert (event.about, event.times) == ("Pod/shop/big", 4)


def test_a_denial_keeps_its_further_lines_and_nothing_that_follows(given):
    denial = 'Error creating: admission webhook "policy" denied the request:\n\nneeds-owner: label it'
    row = f"  Warning  FailedCreate  1m  replicaset-controller  {denial}\n"
    [event] = given(row + NODE_DESCRIPTION).all(Event)
    assert event.message == denial.replace("\n\n", "\n")


def test_colours_are_ignored(given):
    coloured = NODE_DESCRIPTION.replace("Name:", "\x1b[1;33mName\x1b[0m:").replace(
        "True", "\x1b[32mTrue\x1b[m"
    )
    assert list(given(f"\x1b]0;title\x07{coloured}").objects()) == list(given(NODE_DESCRIPTION).objects())
