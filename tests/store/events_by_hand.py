"""Events for tests, and reading them all back."""

from apache_adaptive.store import event_kinds
from apache_adaptive.units import DAY_US, SECOND_US

SITE = "www.example.edu"
TODAY = 20_000


def event(visitor, second=0, page="/", kind=event_kinds.VIEW, address=0, day=TODAY):
    return visitor, day * DAY_US + second * SECOND_US, page, kind, address


def read(store, day=TODAY, after=0, upto=None, site=SITE):
    upto = store.revisions()[site][day].number if upto is None else upto
    return [row for rows in store.read(site, day, after, upto) for row in rows]


def everything(store, site=SITE):
    days = store.revisions().get(site, {})
    return sorted(row for day in days for row in read(store, day, site=site))
