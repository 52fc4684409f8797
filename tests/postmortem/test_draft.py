import re
from functools import cache

import pytest

from apps.export.tree import parse
from tests.corpus import CANARY
from tests.lab import objects as k
from tests.review.telling import HEALTHY, RECORDED, RECOVERED, STUCK, at, node, recorded, series_of, story_of
from vacancy.cluster.voice import PAST
from vacancy.postmortem.chain import root_codes
from vacancy.postmortem.draft import PROSE, draft
from vacancy.review.markup import escape
from vacancy.timeline.annotations import RowAnnotation
from vacancy.timeline.entry import When
from vacancy.timeline.people import RemedyEntry

STORIES = {
    "idle-but-full": [
        "down for 39 minutes, from 09:02 to 09:41 UTC",
        "no node had enough CPU left for thumbnailer",
        "99% reserved",
        "No new node came, because Karpenter's controller was not installed",
        "Between 08:00 and 09:20, node ip-10-0-9-77 went away",
        "eu-west-1c, which had no node",
        "thumbnailer needed 500m CPU",
        "Karpenter's controller was not installed",
        "the snapshot of 08:00 shows it",
        "At 09:41, 2 nodes joined",
        "Who or what added the nodes",
        "Karpenter crashed. Karpenter needed the CRD nodeclaims.karpenter.sh",
        "wrong namespace: karpenter instead of kube-system",
        "At 14:05, Karpenter started running",
    ],
    "limitrange-rollout": [
        "stuck at 9 of 12 replicas for 1 hour 35 minutes",
        "a LimitRange default had raised its request from 350m to 3 CPU",
        "At 10:15, revision 2 of orders-api was released. It removed the pods' requests",
        "LimitRange shop-prod/defaults gave each 1 CPU",
        "referrals was deployed",
        "At 11:50, revision 3 of orders-api was released",
    ],
    "copied-default": [
        "ingestion could not start for at least 5 minutes",
        "40 workloads (240 pods",
        "at its maximum of 38 nodes",
        "It was still going on at 09:10",
    ],
    "failed-node": [
        "2 of 3 replicas for 36 minutes, from 14:02 to 14:38",
        "At 14:02, node web-2 stopped being ready",
        "one replica per node",
        "At 14:22, node web-4 joined",
        "This was not enough",
        "Between 14:30 and 14:45, node web-4 was labelled role=web",
    ],
    "quota-then-memory": [
        "search was below its 12 replicas for 41 minutes",
        "At 18:00, search was scaled from 4 to 12 replicas",
        "ResourceQuota shop/compute",
        "The snapshot of 18:30 showed an obstacle",
        "This helped, but 3 pods were Pending at 18:30",
        "At 18:41, reindex was scaled from 3 to 0 replicas",
    ],
}


@cache
def drafted(name):
    story = story_of(name, cluster="prod")
    return story, draft(story, recorded(name).actions(story))


def prose(name):
    return "\n\n".join(drafted(name)[1][key] for key in PROSE)


def statements(nodes):
    """Each paragraph and table of the draft's own, which leaves out prompts, figures and headings."""
    for part in nodes:
        if part.kind == "table" or (part.kind == "paragraph" and part.children[0].kind != "image"):
            yield part
        elif part.kind != "blockquote":
            yield from statements(part.children)


@pytest.mark.parametrize("name", STORIES)
def test_the_whole_story_is_told_in_order(name):
    rest = prose(name)
    for words in STORIES[name]:
        assert words in rest
        rest = rest.partition(words)[2]


@pytest.mark.parametrize("name", RECORDED)
def test_every_figure_cites_evidence_that_exists(name):
    exhibits = drafted(name)[0].exhibits.by_id
    for part in statements(parse(prose(name))):
        cited = [link.target.removeprefix("#") for link in part.walk() if link.kind == "link"]
        has_figure = re.search(r"(?<![\w:-])\d+(?![\d:])", part.words)
        assert all(exhibits[each].facts for each in cited)
        assert cited or not has_figure or part.kind == "table", part.words


@pytest.mark.parametrize("name", RECORDED)
def test_no_sentence_is_repeated_or_malformed(name):
    text = re.sub(r" \[ref\]\(#\w+\)", "", prose(name))
    sentences = [
        each for part in statements(parse(text)) if part.kind != "table" for each in part.words.split(". ")
    ]
    long = [each.removesuffix(".") for each in sentences if len(each) > 50]
    assert len(long) == len(set(long))
    assert not re.search(r"\.\.|\w  \w| ,|\bNone\b|\b1 (pods|nodes|replicas)\b(?<!of 1 pods)|\(\)", text)
    assert CANARY not in repr(drafted(name))


@pytest.mark.parametrize("name", RECORDED)
def test_what_snapshots_cannot_know_is_asked(name):
    sections = drafted(name)[1]
    assert "To fill in:** What did users or customers notice" in sections["impact"]
    assert "To fill in:** How and when did a person learn" in sections["detection"]


@pytest.mark.parametrize("name", RECORDED)
def test_the_summary_and_the_root_cause_state_the_deepest_causes_and_little_is_asked(name):
    story, sections = drafted(name)
    findings = [finding for stage in story.history.stages for finding in stage.causes]
    for code in root_codes(story):
        alike = [finding.cause for finding in findings if finding.code == code]
        assert any(escape(cause.clause(PAST)) in sections["summary"] for cause in alike), code
        told = (escape(words(PAST)) for cause in alike for words in (cause.clause, cause.summary))
        assert any(words in sections["root-cause"] for words in told), code
    assert "".join(sections.values()).count("To fill in") <= 5


def test_a_cordon_behind_a_spread_is_in_the_summary():
    cordoned = node("b", zone="eu-west-1b") | {"spec": {"unschedulable": True}}
    pods = [
        k.pod("web-0", app="web", nodeName="a"),
        k.pod("web-1", app="web", topologySpreadConstraints=k.spread("web")),
    ]
    sections = draft(story_of(series_of({"09:10": [node("a"), cordoned, *pods]})), [])
    assert "b was cordoned" in sections["summary"]


def test_a_rollout_that_keeps_all_its_replicas_is_not_stuck_at_all_of_them():
    story = story_of("limitrange-rollout")
    story.history.outages[0].fewest_ready = story.history.outages[0].wanted
    assert "orders-api kept serving but could not finish its rollout" in draft(story, [])["summary"]


def test_a_start_that_is_unknown_is_not_invented():
    sections = drafted("pdb-blocks-drain")[1]
    assert "It had begun by 21:40" in sections["summary"]
    assert "minute" not in sections["summary"] + sections["impact"]


def test_a_recorded_remedy_answers_who_fixed_it_and_hidden_rows_are_left_out():
    series = series_of({"08:50": HEALTHY, "09:10": STUCK, "09:40": RECOVERED})
    remedy = RemedyEntry(id=1, when=When(at("09:28")), text="Add c.")
    hidden = story_of(series).trigger.key
    story = story_of(
        series,
        people=[remedy],
        annotations={hidden: RowAnnotation("", True), remedy.key: RowAnnotation("By hand")},
    )
    sections = draft(story, [])
    assert "At 09:28, a remedy was applied" in sections["resolution"]
    assert "To fill in" not in sections["resolution"]
    assert "*By hand*" in sections["timeline"]
    assert "went away" not in "".join(sections.values())


def test_churn_that_changed_nothing_is_counted_and_not_retold():
    spots = [node(f"spot-{n}", f"09:{n}0", cpu="1") for n in range(1, 6)]
    series = series_of({f"09:{n}5": [*STUCK, *spots[:n]] for n in range(6)})
    resolution = draft(story_of(series), [])["resolution"]
    assert resolution.count("joined") == 1
    assert "4 further changes that did not end it" in resolution


def test_snapshots_without_nodes_get_no_figure_of_them():
    pod = k.pod("web", cpu="3")
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    pod["status"] = {"conditions": [refused | {"message": "0/1 nodes are available: 1 Insufficient cpu."}]}
    series = series_of({"09:10": [pod]})
    written = "".join(draft(story_of(series), []).values())
    assert "figure:chain" in written
    assert "figure:nodes" not in written
