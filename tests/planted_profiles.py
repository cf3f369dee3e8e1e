"""Simulated sessions with planted profiles, and a measure of how well they were found."""

import random
from collections import Counter
from math import comb

import numpy as np

from apache_adaptive.sessions import Sessions, Vocabulary
from apache_adaptive.units import SECOND_US

LAYOUTS = {
    "folders": "/topic{profile}/page{page}.html",
    "nested": "/topic{profile}/part{part}/page{page}.html",
    "flat": "/post-{number}/",
    "query": "/?id={number}",
    "prefixed": "/docs/en/latest/page{number}.html",
}


def planted(layout, profiles=6, sessions=1500, noise=0.0, seed=0, pages=24):
    """Lists of paths, and each one's profile; −1 for noise, which wanders over the whole site."""
    rng = random.Random(seed)

    def name(profile, page):
        number = page * profiles + profile
        return LAYOUTS[layout].format(profile=profile, page=page, part=page % 3, number=number)

    visits, truth = [], []
    for _ in range(sessions):
        own = (
            -1 if rng.random() < noise else rng.choices(range(profiles), range(3, profiles + 3))[0]
        )
        chosen = (own if own >= 0 else rng.randrange(profiles) for _ in range(rng.randint(2, 7)))
        visit = [name(profile, int(pages * rng.random() ** 1.5)) for profile in chosen]
        visits.append(["/", *visit] if rng.random() < 0.3 else visit)
        truth.append(own)
    return visits, np.array(truth)


def as_sessions(visits, visitors=None):
    pages = Vocabulary().extended(name for visit in visits for name in visit)
    keys = np.array(visitors or range(len(visits)), dtype=np.int64)
    sessions = Sessions(
        visitor=keys,
        browser=keys,
        start=np.arange(len(visits)) * 60 * SECOND_US,
        length=np.array([len(visit) for visit in visits], dtype=np.int64),
        pages=np.array([pages[name] for visit in visits for name in visit], dtype=np.int32),
    )
    return sessions, pages


def adjusted_rand(first, second):
    def pairs(labels):
        return sum(comb(count, 2) for count in Counter(labels).values())

    both, left, right = pairs(zip(first, second, strict=True)), pairs(first), pairs(second)
    expected = left * right / comb(len(first), 2)
    return (both - expected) / ((left + right) / 2 - expected)
