import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.clusters.jobs import analysis_start
from apps.clusters.models import Source
from apps.jobs.models import Job
from apps.jobs.tasks import sweep_jobs
from apps.notifications.digest import send_digests
from apps.notifications.messages import signed
from apps.notifications.models import Delivery, Notice, Topic
from apps.notifications.sending import GIVE_UP_AFTER, notify
from apps.notifications.tasks import keep_watch
from tests.capacity.usage import vpa
from tests.history.made_up import MONDAY, after, one_node
from tests.lab import objects as k
from tests.receiver import Receiver


def tell(team, subject="Hello"):
    notify(Topic.RISK, Notice(team=team, key=subject, subject=subject, text="Details.", path="/somewhere/"))


def wait_until_due():
    Job.objects.update(due_at=timezone.now())
    sweep_jobs()


@pytest.fixture
def fresh(load, clock):
    """A snapshot that arrives as it is taken."""

    def loaded(content, at, **fields):
        clock(at)
        return load(content, captured_at=at, created_at=at, **fields)

    return loaded


def test_an_incident_is_told_once_when_it_opens_and_once_when_it_recovers(heard, push, series, cluster_row):
    messages = heard(Topic.INCIDENT)
    for capture in series.flap(1):
        analysis_start(*push([capture]))
    opened, recovered = messages()
    assert "production: SEV2 incident opened" in opened and "9 Mar 2026 at 09:00 UTC" in opened
    assert "production: incident recovered" in recovered and "9 Mar 2026 at 09:02 UTC" in recovered
    assert f"<http://testserver{cluster_row.incidents.get().get_absolute_url()}|" in opened


def test_an_upload_of_old_data_alerts_nobody(heard, load, cluster_row):
    messages = heard(*Topic.values)
    for stage in ("1-before", "2-outage", "3-restored", "4-crd-missing"):
        load(f"idle-but-full/{stage}")
    assert cluster_row.incidents.exists() and messages() == []


def test_a_dead_autoscaler_is_told_of_until_it_is_back(heard, fresh, cluster_row):
    messages, stages = heard(Topic.RISK), ("4-crd-missing", "6-autoscaling-back")
    fresh(f"idle-but-full/{stages[0]}", after(days=30))
    fresh(one_node(), after(days=30, minutes=5))  # it lists no Deployments, so it cannot tell
    assert not any("cleared" in text for text in messages())
    fresh(f"idle-but-full/{stages[1]}", after(days=30, minutes=10))
    appeared, cleared = (text for text in messages() if "Karpenter" in text)
    assert "risks appeared" in appeared and "risks cleared" in cleared
    assert not cluster_row.conditions.filter(key__startswith="autoscaler", is_active=True).exists()


def test_a_risk_that_comes_and_goes_ends_once_it_stays_away(fresh):
    status = {"status": {"expectedPods": 1, "currentHealthy": 1, "desiredHealthy": 1}}
    risky, safe = ([*one_node(), k.budget("web", minAvailable=least) | status] for least in ("100%", 0))
    safe[-1]["status"] = {"expectedPods": 1, "currentHealthy": 1, "disruptionsAllowed": 1}
    counts = []
    for hours, manifests in (*enumerate([risky, risky, safe, risky, safe, risky, safe]), (30, safe)):
        fresh(manifests, after(hours=hours))
        counts.append(Notice.objects.count())
    assert counts == [1, 1, 2, 3, 3, 3, 3, 4]


def test_full_nodes_are_told_of_when_they_stay_full_and_when_they_have_eased(heard, fresh):
    messages, counts = heard(Topic.FULL_NODE), []
    for step, cpu in enumerate(["3.8", "1", "3.8", "3.8", "3.8", "3.5", "1", "3.8", "1", "1"]):
        fresh(one_node(requested=cpu), after(minutes=15 * step))
        counts.append(len(messages()))
    assert counts == [0, 0, 0, 0, 1, 1, 1, 1, 1, 2]
    assert "1 node stays over 90% requested" in messages()[0]


def test_an_agent_is_silent_once_it_misses_three_pushes_and_then_is_back(heard, load, cluster_row):
    messages, counts = heard(Topic.SILENT_AGENT), []
    for hours in (0, 1):
        load(one_node(), source=Source.AGENT, captured_at=after(hours=hours))
    for hours in (2, 4, 0):
        cluster_row.agent_seen_at = timezone.now() - timedelta(hours=hours)
        cluster_row.save()
        keep_watch()
        keep_watch()
        counts.append(len(messages()))
    assert counts == [0, 1, 2]
    assert "the agent is back" in messages()[1]


@pytest.mark.parametrize("deleted", ["incident", "cluster"])
def test_what_is_deleted_ends(heard, push, series, cluster_row, deleted):
    messages = heard(Topic.INCIDENT)
    push([next(series.flap(1))])
    (cluster_row if deleted == "cluster" else cluster_row.incidents.get()).delete()
    keep_watch()
    assert len(messages()) == 2 and "deleted" in messages()[1]


def test_the_signature_is_that_of_standard_webhooks_own_example():
    sent_at = datetime.fromtimestamp(1614265330, UTC)
    secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    headers = signed(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", sent_at, body)
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_json_webhook_is_signed_and_carries_the_cause_the_fix_and_the_link(
    client_of, owner, team, receiver, fresh, cluster_row
):
    fields = {"name": "Pager", "address": receiver.url, "format": "json", "topics": ["incident"]}
    page = client_of(owner).post(reverse("notifications:channels", args=[team.pk]), fields).text
    secret = re.search(r"whsec_[\w+/=]+", page)[0]
    fresh("limitrange-rollout/2-stuck", at := datetime(2026, 3, 9, 12, tzinfo=UTC))
    [(_, headers, body)] = receiver.received
    assert signed(secret, headers["webhook-id"], at, body).items() <= headers.items()
    message = json.loads(body)
    data = message["data"]
    assert (message["type"], message["timestamp"], data["status"]) == (
        "incident.opened",
        "2026-03-09T12:00:00Z",
        "firing",
    )
    assert "limitrange-default" in data["cause"]["codes"] and "LimitRange" in data["cause"]["summary"]
    assert data["fix"]["proven"] and data["fix"]["commands"][0].startswith("kubectl")
    assert data["url"].endswith(cluster_row.incidents.get().get_absolute_url())


def test_a_webhook_is_renamed_without_its_address_and_mended_with_one(
    client_of, owner, team, heard, receiver
):
    heard(Topic.RISK)
    client, path = client_of(owner), reverse("notifications:edit_channel", args=[team.channels.get().pk])
    assert "T0/secret" not in client.get(path).text
    client.post(path, {"name": "On call", "topics": ["risk"]})
    assert (str(team.channels.get()), team.channels.get().address[-9:]) == ("On call", "T0/secret")
    receiver.status = 404
    tell(team)
    receiver.status = 200
    client.post(path, {"address": f"{receiver.url}/new", "topics": ["risk"]})
    assert [each.path for each in receiver.received] == ["/T0/secret", "/new"]


def test_a_message_that_the_receiver_refuses_holds_back_no_other(heard, receiver, team):
    messages, receiver.status = heard(Topic.RISK), 413
    tell(team, "first")
    tell(team, "second")
    assert [text.split("*")[1] for text in messages()] == ["first", "second"]


def test_the_digest_goes_out_once_a_week(heard, load):
    messages = heard(Topic.DIGEST, created_at=MONDAY)
    load([*one_node(), vpa("web", "100m", "128Mi")], captured_at=after(days=1), created_at=after(days=1))
    for moment in (after(days=7, hours=7), after(days=7, hours=9), after(days=8)):
        send_digests(moment)
    [digest] = messages()
    assert "production: Right-sizing 1 workload" in digest


def test_a_failed_delivery_is_retried_when_due_and_then_never_repeated(heard, receiver, team):
    messages, receiver.status = heard(Topic.RISK), 503
    tell(team)
    sweep_jobs()
    assert (len(messages()), Delivery.objects.get().error) == (1, "It answered HTTP 503.")
    receiver.status = 200
    wait_until_due()
    wait_until_due()
    tell(team)
    assert len(messages()) == 2


def test_retries_end(heard, receiver, team):
    messages, receiver.status = heard(Topic.RISK), 500
    tell(team)
    Notice.objects.update(created_at=timezone.now() - GIVE_UP_AFTER)
    for _ in range(5):
        wait_until_due()
    assert (len(messages()), Job.objects.count()) == (2, 0)


def test_a_retried_message_still_comes_before_a_later_one(heard, receiver, team):
    messages, receiver.status = heard(Topic.RISK), 503
    tell(team, "opened")
    receiver.status = 200
    tell(team, "recovered")
    assert [text.split("*")[1] for text in messages()] == ["opened", "opened", "recovered"]


def test_a_redirect_is_not_followed(heard, receiver, team):
    heard(Topic.RISK)
    with Receiver() as elsewhere:
        receiver.status, receiver.headers = 302, {"Location": elsewhere.url}
        tell(team)
    assert (elsewhere.received, Delivery.objects.get().error) == ([], "It answered HTTP 302.")


def test_a_host_that_is_no_longer_allowed_hears_nothing(heard, settings, team):
    messages, settings.WEBHOOK_HOSTS = heard(Topic.RISK), []
    tell(team)
    assert messages() == []
    assert "has not allowed" in Delivery.objects.get().error


def test_a_name_mentions_nobody(heard, team):
    messages = heard(Topic.RISK)
    tell(team, "<!channel> @here")
    assert messages()[0].startswith("*&lt;!channel&gt; @\u200bhere*")


def test_email_carries_the_link_and_a_one_line_subject(team, settings, mailoutbox):
    settings.EMAIL_IS_CONFIGURED = True
    team.channels.create(address="ops@example.com", topics=[Topic.RISK])
    team.channels.create(address="other@example.com", topics=[Topic.DIGEST])
    tell(team, "two\nlines")
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["ops@example.com"], "[Vacancy] two lines")
    assert "http://testserver/somewhere/" in mail.body


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("https://other.example/hook", "has not allowed webhooks to other.example"),
        ("https://hooks.example.other.example/", "has not allowed"),
        ("https://hooks.example@other.example/", "no user name"),
        ("ftp://hooks.example/", "Enter a URL"),
        ("ops@example.com", "has not set up email"),
        ("hooks.example/abc", "valid email"),
    ],
)
def test_the_form_refuses_what_the_operator_has_not_allowed(
    client_of, owner, team, settings, address, message
):
    settings.WEBHOOK_HOSTS = ["hooks.example"]
    path = reverse("notifications:channels", args=[team.pk])
    assert message in client_of(owner).post(path, {"address": address, "topics": ["risk"]}).text
    assert not team.channels.exists()


def test_an_owner_adds_tests_and_removes_a_webhook_whose_secret_is_never_shown(
    client_of, owner, team, receiver
):
    client, path = client_of(owner), reverse("notifications:channels", args=[team.pk])
    client.post(path, {"address": f"{receiver.url}/T0/hush", "topics": ["risk"]})
    channel = team.channels.get()
    page = client.post(reverse("notifications:test_channel", args=[channel.pk]), follow=True).text
    assert [each.path for each in receiver.received] == ["/T0/hush"]
    assert "Sent" in page
    assert "hush" not in page
    client.post(reverse("notifications:remove_channel", args=[channel.pk]))
    assert not team.channels.exists()
