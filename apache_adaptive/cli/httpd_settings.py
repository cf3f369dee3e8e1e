"""The command httpd-settings."""

from pathlib import Path

import click

from ..config import DEFAULT_FILE
from ..errors import ConfigError
from .root import Context, httpd_config_option, main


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
