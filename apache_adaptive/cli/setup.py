"""The commands setup and httpd-settings."""

from pathlib import Path

import click

from ..config import DEFAULT_FILE
from ..errors import ConfigError
from .root import Context, httpd_config_option, main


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


@main.command("httpd-settings")
@click.option(
    "--user", default="apache-adaptive", help="Who the parts run as. Default: apache-adaptive."
)
@httpd_config_option
@click.pass_obj
def print_httpd_settings(context: Context, user: str, httpd_config: Path | None) -> None:
    """Print the file that gives Apache our settings, for installing without setup."""

    from ..admin.httpd_config_reader import inspect_httpd
    from ..admin.httpd_config_writer import Account, Runtime, httpd_settings
    from ..admin.vhost_discovery import uses_remoteip

    if context.config is None:
        raise ConfigError(f"create {DEFAULT_FILE}, or give --config")
    try:
        account = Account.of(user)
    except KeyError:  # Apache would not start.
        raise ConfigError(f"there is no user {user}; create it with `useradd --system`") from None
    remoteip = uses_remoteip(inspect_httpd(httpd_config))
    runtime = Runtime.current(account)
    print(httpd_settings(context.settings, context.config, runtime, remoteip), end="")
