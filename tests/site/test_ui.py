from datetime import UTC, datetime, timedelta

import pytest
from django import forms
from django.core.paginator import Paginator
from django.template import Context, Template
from django.utils import timezone

from apps.site.templatetags.ui import MOST_COMMANDS, ago, percent, when


def render(source, **context):
    return Template("{% load ui %}" + source).render(Context(context))


def test_a_time_names_its_zone():
    with timezone.override("Europe/Dublin"):
        assert ">1 Jul 2026, 10:02 IST<" in when(datetime(2026, 7, 1, 9, 2, tzinfo=UTC))


@pytest.mark.parametrize(
    ("minutes", "words"),
    [(0, "just now"), (4.5, "4 min ago"), (119.5, "119 min ago"), (3000, "2 days ago"), (-200, "in 3 h")],
)
def test_an_age_is_rounded_down_to_one_unit(minutes, words):
    assert ago(timezone.now() - timedelta(minutes=minutes)) == words


def test_an_unknown_share_is_never_zero():
    assert [percent(None, 4), percent(1, 0), percent(0, 4)] == ["unknown", "unknown", "0%"]


def test_a_list_of_commands_that_is_cut_short_says_so():
    page = render("{% command lines %}", lines=["echo '<b>'"] * (MOST_COMMANDS + 2))
    assert page.count("&lt;b&gt;") == MOST_COMMANDS
    assert "leaves out 2 more commands" in page


def test_a_pager_keeps_the_rest_of_the_address(rf):
    page = Paginator(range(30), 10).page(2)
    links = render('{% pager page "risks" "risks" %}', page=page, request=rf.get("/?shape=3&risks=2"))
    assert 'href="?shape=3&amp;risks=3#risks"' in links


def test_a_checkbox_stands_before_its_words():
    class Form(forms.Form):
        closed = forms.BooleanField()

    assert (
        '<label><input type="checkbox" name="closed" required id="id_closed"> Closed</label>'
        in Form().as_div()
    )
