import json
import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.clusters.jobs import analysis_start
from apps.clusters.models import Source
from apps.jobs.models import Job
from apps.jobs.tasks import sweep_jobs
from apps.notifications.alerts import watch_agents
from apps.notifications.digest import send_digests
from apps.notifications.models import Delivery, Notice, Topic
from apps.notifications.sending import GIVE_UP_AFTER, notify
from tests.capacity.usage import vpa
from tests.deployments import Embedded
from tests.history.made_up import MONDAY, after, one_node
from tests.lab import objects as k
from tests.lab.controlplane import wait_for
from tests.receiver import Receiver


def tell(team, subject="Hello"):
    notify(team.pk, Topic.RISK, subject, subject=subject, text="Details.", path="/somewhere/")


def wait_until_due():
    Job.objects.update(due_at=timezone.now())
    sweep_jobs()


def test_an_incident_is_told_once_when_it_opens_and_once_when_it_recovers(heard, load, cluster_row):
    messages = heard(Topic.INCIDENT)
    for stage in ("1-before", "2-outage", "3-restored", "4-crd-missing"):
        analysis_start(load(f"idle-but-full/{stage}"))
    opened, recovered = messages()
    assert "production: incident opened" in opened
    assert "production: incident recovered" in recovered
    assert f"<http://testserver{cluster_row.incidents.get().get_absolute_url()}|" in opened


def test_a_risk_is_told_when_it_is_new(heard, load):
    messages = heard(Topic.RISK)
    risky = [
        *one_node(),
        k.budget("web", minAvailable="100%")
        | {"status": {"expectedPods": 1, "currentHealthy": 1, "desiredHealthy": 1}},
    ]
    for hours, manifests in enumerate([one_node(used="2"), risky, risky, one_node(used="2"), risky]):
        load(manifests, captured_at=after(hours=hours))
    assert len(messages()) == 1
    assert "web" in messages()[0]


def test_a_node_is_told_of_once_for_each_time_that_it_stays_full(heard, load):
    messages, counts = heard(Topic.FULL_NODE), []
    for step, cpu in enumerate(
        ["3.8", "1", "3.8", "3.8", "3.8", "3.5", "3.8", "3.8", "3.8", "1", "3.8", "3.8", "3.8"]
    ):
        load(one_node(requested=cpu), captured_at=after(minutes=15 * step))
        counts.append(len(messages()))
    assert counts == [0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2]
    assert "1 node stays over 90% requested" in messages()[0]


def test_an_agent_is_silent_once_it_misses_three_pushes(heard, load, cluster_row):
    messages, counts = heard(Topic.SILENT_AGENT), []
    for hours in (0, 1):
        load(one_node(), source=Source.AGENT, captured_at=after(hours=hours))
    for hours in (2, 4):
        cluster_row.agent_seen_at = timezone.now() - timedelta(hours=hours)
        cluster_row.save()
        watch_agents()
        watch_agents()
        counts.append(len(messages()))
    assert counts == [0, 1]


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


def test_a_real_worker_tells_a_webhook_of_an_incident(tmp_path):
    with Receiver() as receiver, Embedded(tmp_path, VACANCY_WEBHOOK_HOSTS="127.0.0.1") as server:
        server.owner.submit(
            f"{server.team_url}capacity/notifications/", address=receiver.url, topics="incident"
        )
        server.push("first")
        [message] = wait_for(lambda: receiver.received)
        link = re.search(r"<(http[^|]+)\|", json.loads(message.body)["text"])[1]
        assert "orders-api" in server.owner.get(link).text
