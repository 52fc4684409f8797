from collections import Counter
from functools import cache

import pytest

from tests.causes.checks import manifests, resolve
from tests.corpus import INCIDENTS, STAGES
from vacancy.autoscaler.analysis import examine
from vacancy.autoscaler.results import Autoscaling
from vacancy.cluster import serial
from vacancy.cluster.events import Event
from vacancy.cluster.messages import parse
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read

each_stage = pytest.mark.parametrize("stage", STAGES, ids=lambda path: f"{path.parent.name}/{path.name}")


@cache
def recorded(stage):
    return read([stage])


def examined(stage, without=()):
    whole = recorded(stage)
    objects = [item for item in whole.objects() if not isinstance(item, without)]
    cluster = Cluster.of(
        Snapshot(objects, server_version=whole.server_version, captured_at=whole.captured_at)
    )
    return examine(cluster, judge_waiting(cluster))


def findings(found):
    pending = [finding for each in (*found.controllers, *found.prospects) for finding in each.findings]
    for finding in pending:
        pending += finding.deeper
    return list(filter(None, [*pending, found.absent]))


def claims(found):
    return {finding.code for finding in findings(found)}


def test_without_its_events_the_table_gives_the_reasons_that_the_autoscaler_recorded():
    stage = INCIDENTS / "layered-blockers" / "1-stuck"
    (event,) = (each for each in recorded(stage).all(Event) if each.reason == "NotTriggerScaleUp")
    (prospect,) = examined(stage, without=Event).prospects
    reasons = (parse(option.reasons[0].wording).reasons[0] for option in prospect.options)
    firsts = Counter((reason.name, reason.code) for reason in reasons)
    assert firsts == {(reason.name, reason.code): reason.count for reason in parse(event.message).reasons}
    assert {option.group: option.outcome for option in prospect.options} == {
        "general-2a": "at-limit",
        "general-2c": "no-fit",
        "batch-2a": "no-fit",
        "batch-2b": "no-fit",
    }


@each_stage
def test_leaving_out_any_kind_adds_no_claim_and_loses_none_silently(stage):
    whole = examined(stage)
    for kind in {type(item) for item in recorded(stage).objects()}:
        partial = examined(stage, without=kind)
        assert claims(partial) <= claims(whole), kind
        assert claims(partial) == claims(whole) or set(partial.gaps) - set(whole.gaps) or kind is Pod, kind


@each_stage
def test_observed_evidence_resolves_in_the_files(stage):
    objects = {(item["kind"], item["metadata"]["name"]): item for item in manifests(stage)}
    for fact in (fact for finding in findings(examined(stage)) for fact in finding.evidence):
        kind, *_, name = fact.object.split("/") if "/" in fact.object else ("", "")
        if fact.basis == "observed" and kind not in ("LogSignal", "IamRole"):
            assert str(resolve(objects[kind, name], fact.field)) == fact.value


@each_stage
def test_the_result_survives_storage_and_agrees_with_the_record(stage):
    found = examined(stage)
    stored = serial.from_json(serial.to_json(found), Autoscaling)
    assert serial.to_json(stored) == serial.to_json(found)
    assert [each.cause for each in findings(stored)] == [each.cause for each in findings(found)]
    assert all(prospect.agrees for prospect in found.prospects if prospect.recorded)
