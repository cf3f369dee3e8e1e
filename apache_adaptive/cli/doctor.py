"""The command doctor."""

import os
import sys
from pathlib import Path

import click

from ..errors import AdaptiveError
from .root import Context, httpd_config_option, main
from .terminal import printable, say


@main.command()
@httpd_config_option
@click.pass_obj
def doctor(context: Context, httpd_config: Path | None) -> None:
    """Send a probe through Apache and find it at each stage. Each failure names its fix."""
    from ..admin import doctor as checks
    from ..admin.httpd_config_reader import inspect_httpd
    from ..admin.site_checks import Finding

    failures = 0

    def show(finding: Finding) -> None:
        nonlocal failures
        if not finding.is_ok:
            failures += 1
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
