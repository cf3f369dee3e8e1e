"""The command demo."""

from pathlib import Path

import click

from .root import exit_quietly_on_signals, main
from .terminal import say


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: a free one.")
@click.option(
    "--docroot",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Preview this site in place of the generated one.",
)
@click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Learn from this log, however old.",
)
@click.pass_context
def demo(ctx: click.Context, port: int | None, docroot: Path | None, log: Path | None) -> None:
    """Run the whole loop on 127.0.0.1, until Ctrl-C."""
    from ..admin.demo.runner import Demo, run_demo
    from ..admin.private_apache import free_port

    exit_quietly_on_signals()
    given = ctx.find_root().params  # The system's own settings are not for the demo.
    plan = Demo(port or free_port(), docroot, log, given["config"], given["state_dir"])

    def announce(url: str) -> None:
        print(f"Ready: {url}", flush=True)
        say("Read a few pages there, and watch the suggestions change. Ctrl-C stops it.")

    run_demo(plan, announce)
