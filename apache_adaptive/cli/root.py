"""The command group, its global options, and what every command shares."""

import logging
import os
import signal
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from .. import __version__
from ..config import DEFAULT_FILE, UNNAMED_SITE, LiveSettings, Settings, Site, load_settings
from ..errors import AdaptiveError, ConfigError
from .privileges import become_owner


@dataclass
class Context:
    config: Path | None
    state_dir: Path | None

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.config, self.state_dir)

    def live_settings(self) -> LiveSettings:
        return LiveSettings(self.config, self.state_dir)

    def as_owner(self) -> Settings:
        """The settings, once this process has become the user that owns the state."""
        become_owner(self.settings.state_dir)
        return self.settings

    def site_names(self) -> list[str]:
        if self.settings.sites:
            return [site.name for site in self.settings.enabled_sites()]
        from ..backend import open_store

        with closing(open_store(self.settings)) as store:
            return sorted(store.revisions()) or [UNNAMED_SITE]

    def named_site(self, name: str) -> Site:
        if site := self.settings.site_serving(name):
            return site
        raise ConfigError(f'there is no site "{name}"; use one of {", ".join(self.site_names())}')

    def sites(self, name: str | None) -> list[Site]:
        names = self.site_names()
        if not name:
            return [self.settings.site(each) for each in names]
        site = self.named_site(name)
        if site.name not in names:
            raise ConfigError(f'there is no site "{name}"; use one of {", ".join(names)}')
        return [site]

    def site(self, name: str | None) -> Site:
        sites = self.sites(name)
        if len(sites) != 1:
            raise ConfigError(f"pick a site with --site: {', '.join(self.site_names())}")
        return sites[0]

    def site_of_url(self, url: str, name: str | None) -> Site:
        """Where there are several sites, a full URL names its own."""
        if not name and "://" in url and len(self.site_names()) > 1:
            name = urlsplit(url).hostname
        return self.site(name)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AdaptiveError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except PermissionError as error:
            raise click.ClickException(f"{error}; use sudo, or give --state-dir") from None
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"The settings. Default: {DEFAULT_FILE}, unless --state-dir is given.",
)
@click.option(
    "--state-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the store and the snapshots are kept.",
)
@click.version_option(__version__)
@click.pass_context
def main(ctx: click.Context, config: Path | None, state_dir: Path | None) -> None:
    """Personal link pages and grouped site search for Apache httpd, learned from its log.

    \b
    Try it:        apache-adaptive demo
    Install it:    sudo apache-adaptive setup
    Study a log:   apache-adaptive --state-dir study import access.log
                   apache-adaptive --state-dir study report --output report.html
    """
    logging.basicConfig(format="%(message)s")
    # The miner should leave the other cores to the site.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A scratch state must not reach the live one through the system's settings.
    if config is None and state_dir is None and os.path.exists(DEFAULT_FILE):
        config = DEFAULT_FILE
    ctx.obj = Context(config, state_dir)


site_option = click.option("--site", metavar="NAME", help="The site, where there are several.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
httpd_config_option = click.option(
    "--httpd-config",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Apache's main configuration file, if it is not the system's.",
)


def exit_quietly_on_signals() -> None:
    """For commands that run until they are stopped: unwind, then exit with status 0."""

    def stop(_number: int, _frame: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        sys.exit(0)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
