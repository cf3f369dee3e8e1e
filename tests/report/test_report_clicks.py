"""Click-through against the holdout, from events in a real store."""

from contextlib import closing
from dataclasses import astuple

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.config import UNNAMED_SITE, Settings
from apache_adaptive.config.settings import SuggestionSettings
from apache_adaptive.report.building import build_report
from apache_adaptive.report.formats import as_html
from apache_adaptive.store import event_kinds
from apache_adaptive.units import DAY_US

HELD = (event_kinds.SHOWN_HOLDOUT, event_kinds.CLICK_HOLDOUT)


def arm(
    clickers,
    visitors,
    first=1,
    recorded=(event_kinds.SHOWN, event_kinds.CLICK),
    day=20_000,
    clicks=1,
):
    shown, click = recorded
    return [
        (first + number, day * DAY_US + step, "/", click if step else shown, 0)
        for number in range(visitors)
        for step in range(1 + clicks * (number < clickers))
    ]


def report_on(events, folder, holdout=0.1):
    settings = Settings(state_dir=folder, suggestions=SuggestionSettings(holdout=holdout))
    with closing(open_store(settings)) as store:
        store.add({UNNAMED_SITE: events})
    return build_report(settings, settings.site(UNNAMED_SITE))


@pytest.mark.parametrize(
    ("personal", "held", "phrase"),
    [
        ((300, 1000), (20, 200), "better than the popular list"),
        ((100, 1000), (60, 200), "worse than the popular list"),
        ((110, 1000), (20, 200), "too early to tell"),
        ((9, 10), (0, 10), "too early to tell"),
        ((300, 1000), (0, 0), "too early to tell"),
        ((0, 0), (0, 0), "No visitor has been shown"),
    ],
)
def test_verdict_waits_for_enough_evidence(tmp_path, personal, held, phrase):
    assert phrase in as_html(report_on(arm(*personal) + arm(*held, 5000, HELD), tmp_path))


def test_interval_is_newcombes(tmp_path):
    clicks = report_on(arm(56, 70) + arm(48, 80, 5000, HELD), tmp_path).clicks
    assert astuple(clicks.gain) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_keen_clicker_counts_once(tmp_path):
    clicks = report_on(arm(1, 200, clicks=500) + arm(1, 200, 5000, HELD), tmp_path).clicks
    assert (clicks.personal.clicked, clicks.verdict) == (1, "too early to tell")


def test_days_before_the_holdout_and_visitors_in_both_arms_are_left_out(tmp_path):
    earlier = arm(500, 500, 9000, day=19_990)
    clicks = report_on(earlier + arm(10, 100) + arm(0, 50, 91, HELD), tmp_path).clicks
    assert (clicks.personal.visitors, clicks.personal.clicked) == (90, 10)
    assert clicks.holdout.visitors == 40


def test_without_a_holdout_the_rate_is_given_but_no_verdict(tmp_path):
    found = report_on(arm(30, 100), tmp_path, holdout=0)
    assert (found.clicks.personal.rate.value, found.clicks.gain) == (0.3, None)
    assert "no holdout to compare" in as_html(found)
