"""Sitemaps and other lists are nodes of the link graph too, under names that no page can have."""


def list_name(form: str, target: str) -> str:
    """`form` is that of a `PageList`."""
    return f"{form}:{target}"


def is_list(name: str) -> bool:
    return not name.startswith("/")


def form_and_target(name: str) -> tuple[str, str]:
    """A page has no form."""
    if not is_list(name):
        return "", name
    form, _, target = name.partition(":")
    return form, target


def form_of(name: str) -> str:
    return form_and_target(name)[0]
