"""The command setup."""

import click

from ..config import DEFAULT_FILE
from .root import Context, main


@main.command()
@click.option("--yes", is_flag=True, help="Take the default answer to every question.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option("--undo", is_flag=True, help="Take apache-adaptive out of Apache again.")
@click.pass_obj
def setup(context: Context, yes: bool, dry_run: bool, undo: bool) -> None:
    """Find the sites, enable the snippet, import the logs and start mining.

    Safe to run again, and needed after changing a setting that Apache uses too.
    """
    from ..admin import setup as steps

    asks = not (yes or dry_run)
    dialogue = steps.Dialogue(
        tell=click.echo,
        confirm=lambda question, usual: click.confirm(question, usual) if asks else usual,
        choose=lambda question, options: (
            click.prompt(question, options[0], type=click.Choice(options)) if asks else options[0]
        ),
    )
    if undo:
        steps.undo(dialogue, dry_run)
    elif not steps.set_up(context.config or DEFAULT_FILE, context.state_dir, dialogue, dry_run):
        raise click.ClickException("not every site works yet; after the fix, run setup again")
