"""Posts for a site that no CMS has made."""

WORDS = ("zeppelin", "canoe", "tram", "sledge", "ferry", "bicycle")


def title(word):
    return f"By {word}"


def opening(word):
    return f"A {word} took us across the country, and the journey lasted for nine {word} days."


def ending(word):
    return f"At the end we sold the {word} to a farmer, who had always wanted one of his own."


def page(title, body, head=""):
    return f"<html lang=en><head><title>{title}</title>{head}</head><body>{body}</body></html>"


def post(word, more=""):
    return page(
        title(word), f"<h1>{title(word)}</h1><p>{opening(word)}</p><p>{ending(word)}</p>{more}"
    )


def posts(more=""):
    return {f"/{word}/": post(word, more) for word in WORDS}


def link(word):
    return f"<a href='/{word}/'>{title(word)}</a>"
