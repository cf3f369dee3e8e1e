"""Proving the loop: a probe goes through Apache, and is looked for at each stage."""

import os
import pwd
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from ..backend import open_store
from ..config import Settings, Site
from ..errors import AdaptiveError
from ..health.server import check_health
from ..mining.status import last_run, service_is_running
from ..store import Revision, Store, event_kinds
from ..store.events import KIND
from ..units import DAY_US, now_us
from .debian import MODULES
from .httpd_config import HttpdConfig
from .httpd_settings import shared_defines
from .site_checks import Finding, check_site, send_probe
from .vhost_discovery import (
    find_sites,
    is_ambiguous,
    our_address_header,
    uses_remoteip,
    uses_usertrack,
)

_PIPE_SECONDS, _MINER_SECONDS = 4, 10


def check_apache(settings: Settings, httpd: HttpdConfig) -> Iterator[Finding]:
    missing = " ".join(sorted(MODULES.keys() - httpd.modules))
    yield _either(
        not missing, "the modules are loaded", f"modules are missing; run `a2enmod {missing}`"
    )
    is_active = "ADAPTIVE_LOGGED" in httpd.defines
    yield _either(
        is_active, "the snippet is in use", "the snippet is not in use; run `apache-adaptive setup`"
    )
    if is_active:
        wanted = shared_defines(settings, uses_remoteip(httpd))
        given = {**httpd.defines, "ADAPTIVE_ADDRESS_HEADER": our_address_header(httpd)}
        stale = [name for name, value in wanted.items() if given.get(name) != value]
        yield _either(
            not stale,
            "Apache has the same settings as the YAML",
            f"Apache's {', '.join(stale)} differs from the YAML; run `apache-adaptive setup`",
        )
    if settings.cookie.mode != "none" and uses_usertrack(httpd):
        yield Finding(
            False, "the server has its own use for mod_usertrack; set cookie.mode to none"
        )
    known = {name for site in settings.sites.values() for name in site.host_names}
    for name in find_sites(httpd):
        if name not in known:
            yield Finding(False, f"{name} is not in `sites`; run `apache-adaptive setup`")
        elif settings.site_serving(name) and is_ambiguous(httpd, name):
            yield Finding(False, f"different vhosts are named {name}; give each its own ServerName")
    buffered = (httpd.server.last_word("bufferedlogs") or "").lower() == "on"
    yield _either(
        not buffered, "log lines are not held back", "BufferedLogs holds views back; turn it Off"
    )


def check_permissions(
    settings: Settings, config: Path | None, httpd: HttpdConfig | None
) -> Iterator[Finding]:
    """Runs as the owner of the state."""
    folder = settings.state_dir
    if not folder.exists():
        yield Finding(False, f"{folder} does not exist; run `apache-adaptive setup`")
        return
    owner = folder.stat().st_uid
    _, _, rest = (httpd.defines.get("ADAPTIVE_DAEMON", "") if httpd else "").partition("user=")
    with suppress(KeyError):
        owner = pwd.getpwnam(rest.partition(" ")[0]).pw_uid
    strays = (path for path in (folder, *folder.rglob("*")) if _belongs_to_another(path, owner))
    stray, user = next(strays, None), pwd.getpwuid(owner).pw_name
    yield _either(
        stray is None,
        f"the state belongs to {user}",
        f"the permissions of {stray} shut the service out; run `chown -R {user}: {folder}` "
        f"and `chmod -R u+rwX {folder}`",
    )
    for file in filter(None, (config, settings.secret_file)):
        if not os.access(file, os.R_OK):
            yield Finding(
                False, f"the permissions of {file} shut {user} out; let its group read it"
            )


def check_loop(settings: Settings, httpd: HttpdConfig | None) -> Iterator[Finding]:
    if not settings.sites:
        yield Finding(False, "no site is configured; run `apache-adaptive setup`")
    for site in (site for site in settings.sites.values() if site.enabled):
        findings = list(check_site(settings, site, httpd))
        if findings[0].text.startswith("the handler answers"):
            findings[1:1] = _follow_probe(settings, site)
        yield from (Finding(each.is_ok, f"{site.name}: {each.text}") for each in findings)
    health = check_health(settings)
    yield from (Finding(False, text) for text in (*health.problems, *health.warnings))


def _follow_probe(settings: Settings, site: Site) -> Iterator[Finding]:
    try:
        with closing(open_store(settings)) as store:
            sent = now_us()
            before = store.revisions().get(site.name, {}).get(sent // DAY_US, Revision(0, 0))
            send_probe(settings, site)
            stored = _within(_PIPE_SECONDS, lambda: _has_probe(store, site, sent // DAY_US, before))
    except AdaptiveError as error:
        yield Finding(False, f"the probe could not be followed: {error}")
        return
    yield _either(
        stored,
        "the probe reached the store",
        "the probe did not reach the store; see Apache's error log",
    )
    if not service_is_running(settings):
        yield Finding(False, "the miner is not running; run `systemctl start apache-adaptive`")
    elif stored:
        seen = _within(_MINER_SECONDS, lambda: last_run(settings, site) * 1e6 > sent)
        yield Finding(
            True, "the miner saw the probe" if seen else "the miner is resting or on standby"
        )


def _has_probe(store: Store, site: Site, day: int, before: Revision) -> bool:
    latest = store.revisions().get(site.name, {}).get(day, before)
    chunks = store.read(site.name, day, before.number, latest.number)
    return event_kinds.PROBE in {event[KIND] for chunk in chunks for event in chunk}


def _within(seconds: float, check: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not (passed := check()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return passed


def _belongs_to_another(path: Path, owner: int) -> bool:
    with suppress(FileNotFoundError):
        status = path.lstat()
        return status.st_uid != owner or status.st_mode & 0o600 != 0o600
    return False


def _either(is_ok: bool, success: str, failure: str) -> Finding:
    return Finding(is_ok, success if is_ok else failure)
