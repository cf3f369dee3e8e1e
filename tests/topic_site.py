"""Simulated articles whose text, and nothing else, tells their topic."""

import random
from string import ascii_lowercase

TOPICS = ("bees", "ships", "looms", "kilns")


def _words(name, count):
    rng = random.Random(name)
    return ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(count)]


def article(topic, number, title=None, head="", more="", language="en"):
    """A third of its words are its topic's, a third its own, and a third on every page."""
    rng = random.Random(f"{topic} {number}")
    own = _words(f"{topic} {number}", 20)
    words = [*rng.sample(_words(topic, 26), 20), *own, *_words("everywhere", 20)]
    rng.shuffle(words)
    title = title or own[0].title()
    return (
        f"<html lang={language}><head><title>{title}</title>{head}</head>"
        f"<body><main><h1>{title}</h1><p>{' '.join(words)}.</p></main>{more}</body></html>"
    )


def path(topic, number):
    return f"/{topic}-{number}.html"


def topic_of(name):
    return name.rpartition("/")[2].partition("-")[0]


def articles(size=6, **options):
    return {path(t, n): article(t, n, **options) for t in TOPICS for n in range(size)}


def dated(day):
    return f"<meta property='article:published_time' content='{day}'>"


def links_to(names):
    return "<nav>" + "".join(f"<a href='{name}'>More</a> " for name in names) + "</nav>"
