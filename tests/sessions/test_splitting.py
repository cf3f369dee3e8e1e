import random

from hypothesis import given
from hypothesis import strategies as st

from apache_adaptive.sessions import Events, owners, split_sessions
from apache_adaptive.sessions.vocabulary import PageNumbering
from apache_adaptive.store import event_kinds
from apache_adaptive.units import SECOND_US


def split(rows):
    """Rows of (visitor, seconds, page[, kind])."""
    pages = PageNumbering()
    events = Events.from_rows(
        [(r[0], int(r[1] * SECOND_US), r[2], (*r[3:], 0)[0], 0) for r in rows], pages
    )
    sessions, removed = split_sessions(events, owners(events), 1800)
    listed = [[list(pages)[page] for page in sessions.pages_of(at)] for at in sessions.by_time()]
    return listed, {rule: count for rule, count in removed.items() if count}


@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.integers(0, 20_000)), max_size=25, unique_by=lambda r: r[1]
    )
)
def test_sessions_match_a_plain_walk_through_the_views(views):
    expected, last = [], {}
    for visitor, time in sorted(views, key=lambda view: view[1]):
        if visitor not in last or time - last[visitor][0] > 1800:
            expected.append(session := [])
        else:
            session = last[visitor][1]
        session.append(f"/{time}")
        last[visitor] = time, session
    assert split([(visitor, time, f"/{time}") for visitor, time in views]) == (expected, {})


def test_session_ends_after_more_than_the_timeout():
    assert split([(1, 0, "/a"), (1, 1800, "/b"), (1, 3601, "/c")])[0] == [["/a", "/b"], ["/c"]]


def test_robots_are_told_by_behaviour_and_a_later_person_at_their_address_is_kept():
    rows = [(1, 0, "/robots.txt", event_kinds.ROBOTS_TXT), (1, 5, "/a"), (1, 9000, "/person")]
    rows += [(2, n / 2, f"/{n}") for n in range(50)]
    rows += [(3, n, f"/admin{n}", event_kinds.REFUSAL) for n in range(9)] + [(3, 10, "/")]
    rows += [(4, 300 * n + n % 2, "/") for n in range(20)]
    rules = ("read robots.txt", "inhuman rate", "probed for missing pages", "polled one page")
    assert split(rows) == ([["/person"]], dict.fromkeys(rules, 1))


def test_busy_people_are_not_robots():
    rng = random.Random(0)
    tabs = [(1, n / 2, f"/{n}") for n in range(15)]
    reloads = [(2, 100 * n + rng.uniform(0, 90), "/scores") for n in range(30)]
    dead_links = [(3, 9 * n, f"/{n}", event_kinds.REFUSAL * (n % 2)) for n in range(14)]
    sessions, removed = split(tabs + reloads + dead_links)
    assert (sorted(map(len, sessions)), removed) == ([7, 15, 30], {})
