"""The command explain."""

import click

from .root import Context, main, site_option
from .terminal import printable


@main.command()
@click.argument("url")
@site_option
@click.pass_obj
def explain(context: Context, url: str, site: str | None) -> None:
    """Say why a page is or is not shown to visitors."""
    from ..admin.explain_visibility import explain_page

    settings = context.as_owner()
    for line in explain_page(settings, context.site_of_url(url, site), url):
        print(printable(line))
