"""The checks of `doctor`. It sends a test request through Apache, and looks for it in the store
and at the miner.
"""

import os
import pwd
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from ..backend import open_store
from ..config import Settings, Site
from ..errors import AdaptiveError
from ..health.overall import check_health
from ..mining.locks import START_COMMAND, last_run, service_is_running
from ..store import Revision, Store, event_kinds
from ..store.events import KIND
from ..units import DAY_US, SECOND_US, now_us
from .debian import MODULES
from .httpd_config_reader import HttpdConfig
from .httpd_config_writer import shared_defines
from .site_checks import Finding, check_site, send_probe
from .vhost_discovery import (
    find_sites,
    is_ambiguous,
    our_address_header,
    uses_remoteip,
    uses_usertrack,
)

# How long the probe is waited for in the store, and then at the miner.
_PIPE_SECONDS = 4
_MINER_SECONDS = 10
_POLL_SECONDS = 0.1
_OWNER_READS_AND_WRITES = stat.S_IRUSR | stat.S_IWUSR


def check_apache(settings: Settings, httpd: HttpdConfig) -> Iterator[Finding]:
    missing = " ".join(sorted(MODULES.keys() - httpd.modules))
    yield Finding.either(
        not missing, "the modules are loaded", f"modules are missing; run `a2enmod {missing}`"
    )
    is_active = "ADAPTIVE_LOGGED" in httpd.defines
    yield Finding.either(
        is_active, "the snippet is in use", "the snippet is not in use; run `apache-adaptive setup`"
    )
    if is_active:
        wanted = shared_defines(settings, uses_remoteip(httpd))
        given = {**httpd.defines, "ADAPTIVE_ADDRESS_HEADER": our_address_header(httpd)}
        stale = [name for name, value in wanted.items() if given.get(name) != value]
        yield Finding.either(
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
    yield from _check_widget_filter(httpd)
    buffered = (httpd.server.last_word("bufferedlogs") or "").lower() == "on"
    yield Finding.either(
        not buffered, "log lines are not held back", "BufferedLogs holds views back; turn it Off"
    )


def _check_widget_filter(httpd: HttpdConfig) -> Iterator[Finding]:
    """widget.conf can give way to such a filter only on plain files."""
    if "ADAPTIVE_GETS_WIDGET" not in httpd.defines:
        return
    for each in httpd.server.everything():
        adds_filter = each.name in ("setoutputfilter", "addoutputfilter", "filterprovider")
        if adds_filter and "SUBSTITUTE" in each.text.upper() and "/widget.conf" not in each.place:
            yield Finding(
                False,
                f"with widget.conf, the filter at {each.place} runs Substitute rules twice on "
                "generated pages; write `AddOutputFilterByType SUBSTITUTE text/html` in its place",
            )


def check_permissions(
    settings: Settings, config: Path | None, httpd: HttpdConfig | None
) -> Iterator[Finding]:
    """Runs as the owner of the state."""
    folder = settings.state_dir
    if not folder.exists():
        yield Finding(False, f"{folder} does not exist; run `apache-adaptive setup`")
        return
    owner = _service_uid(folder, httpd)
    user = pwd.getpwuid(owner).pw_name
    strays = (path for path in (folder, *folder.rglob("*")) if _shuts_out(path, owner))
    stray = next(strays, None)
    yield Finding.either(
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
    for site in settings.sites.values():
        if site.enabled:
            for finding in check_site(settings, site, httpd, _follow_probe):
                yield Finding(finding.is_ok, f"{site.name}: {finding.text}")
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
    yield Finding.either(
        stored,
        "the probe reached the store",
        "the probe did not reach the store; see Apache's error log",
    )
    if not service_is_running(settings):
        yield Finding(False, f"the miner is not running; run {START_COMMAND}")
    elif stored:
        seen = _within(_MINER_SECONDS, lambda: last_run(settings, site) * SECOND_US > sent)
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
        time.sleep(_POLL_SECONDS)
    return passed


def _service_uid(state_dir: Path, httpd: HttpdConfig | None) -> int:
    """The user as whom Apache runs the handler, or else the owner of the state."""
    options = httpd.defines.get("ADAPTIVE_DAEMON", "") if httpd else ""
    if named := re.search(r"user=(\S+)", options):
        with suppress(KeyError):
            return pwd.getpwnam(named[1]).pw_uid
    return state_dir.stat().st_uid


def _shuts_out(path: Path, owner: int) -> bool:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return False
    is_usable = status.st_mode & _OWNER_READS_AND_WRITES == _OWNER_READS_AND_WRITES
    return status.st_uid != owner or not is_usable
