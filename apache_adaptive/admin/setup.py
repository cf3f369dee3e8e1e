"""From an installed package to a working site, and back."""

import difflib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from ..config import Settings, load_settings
from ..errors import AdaptiveError, ApacheError, FetchError
from ..health.recognition import recognised_in
from ..snapshots.visibility import current_visibility
from ..system.files import make_folder
from . import debian
from .httpd_config_reader import HttpdConfig, inspect_httpd
from .httpd_config_writer import SERVICE_USER, Account, Runtime, httpd_settings
from .site_checks import check_site, get
from .vhost_discovery import (
    Vhost,
    find_logs,
    find_sites,
    is_ambiguous,
    uses_remoteip,
    uses_usertrack,
)
from .yaml_editing import has_section, with_entries

_COOKIE_QUESTION = (
    "Visitors get a random first-party cookie, unless they send Sec-GPC or DNT. Set it always, "
    "only after your consent banner has set a cookie, or never (none)?"
)
_IMPORT_QUESTION = "The existing logs also hold visitors who have not consented. Import them?"
_RELOAD_SECONDS = 10


@dataclass(frozen=True)
class Dialogue:
    """`confirm` and `choose` take the question, and give the default if there is nobody to ask."""

    tell: Callable[[str], None]
    confirm: Callable[[str, bool], bool]
    choose: Callable[[str, list[str]], str]


def set_up(config: Path, state_dir: Path | None, dialogue: Dialogue, dry_run: bool) -> bool:
    """Returns whether every site works."""
    _require_package()
    before = inspect_httpd()
    settings = load_settings(config, state_dir)
    modules = sorted(debian.MODULES.keys() - before.modules)
    httpd = inspect_httpd(with_modules=modules)
    text = config.read_text("utf-8-sig")
    edited = _with_answers(text, settings, httpd, dialogue)
    steps = []
    if edited != text:
        steps += [f"Add to {config}:", *_added_lines(text, edited)]
    if modules:
        steps += [f"Enable the modules {', '.join(modules)}.", *_activated(before, httpd)]
    steps.append(
        f"Write {debian.GENERATED_FILE}, enable the snippet, and reload Apache gracefully."
    )
    steps.append("Crawl, import the existing logs, mine, and start the service.")
    dialogue.tell("\n".join(steps))
    if dry_run or not dialogue.confirm("Go ahead?", True):
        dialogue.tell("Nothing was changed.")
        return True

    with debian.SystemChanges() as changes:
        changes.on_failure(lambda: _reload_after_rollback(dialogue))
        changes.write(config, edited, 0o640)
        settings = load_settings(config, state_dir)
        serving = _sites_that_answer(settings)
        _require_free_mount(settings, before, serving)
        runtime = Runtime.current(Account(SERVICE_USER, SERVICE_USER))
        _prepare_state(settings)
        generated = httpd_settings(settings, config, runtime, uses_remoteip(httpd))
        changes.write(debian.GENERATED_FILE, generated, 0o600)
        changes.record_modules(modules)
        for module in modules:
            changes.switch("mod", module, on=True)
        if not debian.snippet_is_enabled():
            changes.switch("conf", debian.NAME, on=True)
        debian.reload_apache()
        _wait_until_serving(settings, serving)
    _fill_and_start(config, settings, httpd, dialogue)
    return _report(settings, dialogue)


def _fill_and_start(
    config: Path, settings: Settings, httpd: HttpdConfig, dialogue: Dialogue
) -> None:
    command = [sys.executable, "-m", "apache_adaptive", "--config", str(config)]
    command += ["--state-dir", str(settings.state_dir)]
    # The crawl comes first, as it learns which query parameters of the logs name pages.
    dialogue.tell("Crawling the sites. On a large site this takes a few minutes.")
    subprocess.run([*command, "mine"], stdout=subprocess.DEVNULL, cwd="/")
    if settings.cookie.mode != "consent" or dialogue.confirm(_IMPORT_QUESTION, False):
        _import_logs(command, settings, httpd, dialogue)
    subprocess.run([*command, "mine", "--only-due"], stdout=sys.stderr, cwd="/")
    if debian.has_systemd():
        debian.run("systemctl", "enable", "--now", debian.NAME)
    else:
        dialogue.tell("There is no systemd here, so keep `apache-adaptive mine --watch` running.")


def undo(dialogue: Dialogue, dry_run: bool) -> None:
    """The settings and the data stay; purging the package removes those."""
    _require_package()
    dialogue.tell("Stop the service, disable the snippet and unused modules, and reload Apache.")
    if dry_run or not dialogue.confirm("Go ahead?", True):
        dialogue.tell("Nothing was changed.")
        return
    with debian.SystemChanges() as changes:
        if debian.snippet_is_enabled():
            changes.switch("conf", debian.NAME, on=False)
        changes.write(debian.GENERATED_FILE, None, 0o600)
        # The site may have come to rely on a module since.
        in_use = [directive.name for directive in inspect_httpd().server.everything()]
        for module in debian.modules_we_enabled():
            if not any(re.fullmatch(debian.MODULES[module], name) for name in in_use):
                changes.switch("mod", module, on=False)
        changes.write(debian.RECORD_FILE, None, 0o644)
        debian.reload_apache()
    if debian.has_systemd():
        debian.run("systemctl", "disable", "--now", debian.NAME)
    dialogue.tell("Done. The settings and the recorded visits are kept until you purge.")


def _require_package() -> None:
    if not debian.SNIPPET.exists():
        raise ApacheError("setup needs the Debian package; docs/installing.md has the other way")
    if os.geteuid() != 0:
        raise ApacheError("setup changes Apache's configuration; run it with sudo")


def _with_answers(text: str, settings: Settings, httpd: HttpdConfig, dialogue: Dialogue) -> str:
    known = {name for site in settings.sites.values() for name in site.host_names}
    entries = {
        name: _entry(vhost, _is_wanted(vhost, httpd, dialogue))
        for name, vhost in find_sites(httpd).items()
        if name not in known
    }
    if not has_section(text, "cookie"):
        text = with_entries(text, "cookie", _cookie_entries(settings, httpd, dialogue))
    return with_entries(text, "sites", entries)


def _cookie_entries(settings: Settings, httpd: HttpdConfig, dialogue: Dialogue) -> dict[str, str]:
    if uses_usertrack(httpd):
        dialogue.tell("This server has its own use for mod_usertrack, so no cookie is set.")
        return {"mode": "none"}
    mode = dialogue.choose(_COOKIE_QUESTION, ["always", "consent", "none"])
    if mode == "consent":
        return {"mode": mode, "consent": settings.cookie.consent}
    return {"mode": mode}


def _is_wanted(vhost: Vhost, httpd: HttpdConfig, dialogue: Dialogue) -> bool:
    if is_ambiguous(httpd, vhost.name):
        dialogue.tell(f"{vhost.name} is left out: give its different vhosts different ServerNames.")
        return False
    if re.fullmatch(r"127[\d.]+", vhost.name):
        dialogue.tell(f"Apache calls this site {vhost.name}. For a better name, set a ServerName.")
    return dialogue.confirm(f"Use it on {vhost.origin}?", True)


def _activated(before: HttpdConfig, after: HttpdConfig) -> list[str]:
    """The server's own directives in <IfModule> sections that enabling the modules activates."""
    active = {directive.place for directive in before.server.everything()}
    lines = []
    for each in after.server.everything():
        is_the_servers = each.place.startswith("/") and debian.NAME not in each.place
        if is_the_servers and each.place not in active:
            lines.append(f"    That also activates {each.place}: {each.name} {each.text}")
    return lines


def _require_free_mount(settings: Settings, httpd: HttpdConfig, serving: set[str]) -> None:
    if "ADAPTIVE_LOGGED" in httpd.defines:
        return  # The snippet is in use already, so what answers there is the handler.
    mount = settings.mount
    for name in serving:
        site = settings.sites[name]
        for end in ("", "/"):
            # Compared with a name beside it, as some sites answer every URL alike.
            if get(site, mount + end).status != get(site, f"{mount}-0{end}").status:
                raise ApacheError(f"{name} has its own {mount}; set another `mount`")


def _entry(vhost: Vhost, enabled: bool) -> dict[str, object]:
    entry: dict[str, object] = {"origin": vhost.origin, "connect": vhost.connect}
    if vhost.aliases:
        entry["aliases"] = list(vhost.aliases)
    if vhost.address_header:
        entry["address_header"] = vhost.address_header
    if not enabled:
        entry["enabled"] = False
    return entry


def _added_lines(before: str, after: str) -> list[str]:
    changes = difflib.ndiff(before.splitlines(), after.splitlines())
    return [f"    {line[2:]}" for line in changes if line.startswith("+ ") and line[2:]]


def _prepare_state(settings: Settings) -> None:
    if not settings.state_dir.exists():
        make_folder(settings.state_dir)
        shutil.chown(settings.state_dir, SERVICE_USER, SERVICE_USER)


def _sites_that_answer(settings: Settings) -> set[str]:
    answering = set()
    for name, site in settings.sites.items():
        with suppress(FetchError):
            if site.origin and get(site, "/").status < HTTPStatus.INTERNAL_SERVER_ERROR:
                answering.add(name)
    return answering


def _wait_until_serving(settings: Settings, before: set[str]) -> None:
    deadline = time.monotonic() + _RELOAD_SECONDS
    time.sleep(1)  # Until then, it may be the old workers that answer.
    while broken := before - _sites_that_answer(settings):
        if time.monotonic() > deadline:
            raise ApacheError(f"after the reload, {', '.join(sorted(broken))} stopped answering")
        time.sleep(0.5)


def _reload_after_rollback(dialogue: Dialogue) -> None:
    with suppress(AdaptiveError):
        debian.reload_apache()
    dialogue.tell("Something failed, so every change has been taken back.")


def _import_logs(
    command: list[str], settings: Settings, httpd: HttpdConfig, dialogue: Dialogue
) -> None:
    for log, names in find_logs(httpd):
        files = [str(file) for file in log.with_rotated()]
        if not files or not any(map(settings.site_serving, names)):
            continue
        if log.site is None and "%v" not in log.layout:
            dialogue.tell(f"{log.file} is not imported: several sites share it, and it names none.")
            continue
        dialogue.tell(f"Importing {log.file}*")
        options = ["--log-format", log.layout]
        if log.site:
            options += ["--site", log.site]
        subprocess.run([*command, "import", *options, *files], stdout=sys.stderr, cwd="/")


def _report(settings: Settings, dialogue: Dialogue) -> bool:
    """Each site's last finding: its address, or the failure at which the checks stopped."""
    httpd = inspect_httpd()
    works = True
    for site in settings.sites.values():
        if not site.enabled:
            continue
        visibility = current_visibility(settings, site)
        if visibility.shown.any():
            dialogue.tell(f"{site.name}: recognised {recognised_in(visibility)}")
        *_, last = check_site(settings, site, httpd)
        if last.is_ok:
            dialogue.tell(last.text)
        else:
            dialogue.tell(f"{site.name}: {last.text}")
            works = False
    return works
