"""setup, httpd-settings and doctor."""

import os
import sys
from pathlib import Path

import click

from ..config import DEFAULT_FILE
from ..errors import AdaptiveError, ConfigError
from .root import Context, main, printable, say

_httpd_config = click.option(
    "--httpd-config",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Apache's main configuration file, if it is not the system's.",
)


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
    prompts = steps.Prompts(
        tell=click.echo,
        confirm=lambda question, usual: click.confirm(question, usual) if asks else usual,
        choose=lambda question, options: (
            click.prompt(question, options[0], type=click.Choice(options)) if asks else options[0]
        ),
    )
    if undo:
        steps.undo(prompts, dry_run)
    elif not steps.set_up(context.config or DEFAULT_FILE, context.state_dir, prompts, dry_run):
        raise click.ClickException("not every site works yet; after the fix, run setup again")


@main.command("httpd-settings")
@click.option(
    "--user", default="apache-adaptive", help="Who the parts run as. Default: apache-adaptive."
)
@_httpd_config
@click.pass_obj
def print_httpd_settings(context: Context, user: str, httpd_config: Path | None) -> None:
    """Print the file that gives Apache our settings, for installing without setup."""
    import grp
    import pwd

    from ..admin.httpd_config import inspect_httpd
    from ..admin.httpd_settings import Runtime, httpd_settings
    from ..admin.vhost_discovery import uses_remoteip

    if context.config is None:
        raise ConfigError(f"create {DEFAULT_FILE}, or give --config")
    try:
        account = user, grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name
    except KeyError:  # Apache would not start.
        raise ConfigError(f"there is no user {user}; create it with `useradd --system`") from None
    remoteip = uses_remoteip(inspect_httpd(httpd_config))
    print(
        httpd_settings(context.settings, context.config, Runtime.current(account), remoteip), end=""
    )


@main.command()
@_httpd_config
@click.pass_obj
def doctor(context: Context, httpd_config: Path | None) -> None:
    """Send a probe through Apache and find it at each stage. Each failure names its fix."""
    from ..admin import doctor as checks
    from ..admin.httpd_config import inspect_httpd
    from ..admin.site_checks import Finding

    failures = 0

    def show(finding: Finding) -> None:
        nonlocal failures
        failures += not finding.is_ok
        text = "\n".join(map(printable, finding.text.splitlines()))
        click.echo(f"{'ok  ' if finding.is_ok else 'FAIL'}  {text}")

    if os.geteuid() != 0 and httpd_config is None:
        raise click.ClickException("doctor reads Apache's configuration; run it with sudo")
    try:
        httpd = inspect_httpd(httpd_config)
    except AdaptiveError as error:
        httpd = None
        show(Finding(False, str(error)))
    settings = context.as_owner()
    for finding in checks.check_permissions(settings, context.config, httpd):
        show(finding)
    for finding in checks.check_apache(settings, httpd) if httpd else ():
        show(finding)
    for finding in checks.check_loop(settings, httpd):
        show(finding)
    say(f"{failures} to fix." if failures else "The loop works.")
    sys.exit(1 if failures else 0)
