"""The sites and logs that Apache's configuration describes."""

import re
import socket
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import InputError
from ..logs.formats import NICKNAMES, compile_format
from .httpd_config_reader import Directive, HttpdConfig

_ANY_ADDRESS = ("*", "_default_", "0.0.0.0", "[::]", "")
# Directives that have no say in what a vhost shows, or to whom.
_INCIDENTAL = re.compile(r"server.*|.*log|log.*|ssl(engine|cert.*|cipher.*|protocol)|protocols")


@dataclass(frozen=True)
class Vhost:
    name: str
    aliases: tuple[str, ...]
    origin: str
    connect: str
    address_header: str | None
    redirects_to: str | None
    section: Directive

    @property
    def is_secure(self) -> bool:
        return self.origin.startswith("https:")


@dataclass(frozen=True)
class AccessLog:
    """`site` is None where each line names its own vhost."""

    file: Path
    layout: str
    site: str | None = None

    def with_rotated(self) -> list[Path]:
        rotated = re.compile(rf"{re.escape(self.file.name)}([.-][\d-]+)?(\.gz|\.bz2|\.xz)?")
        folder = self.file.parent
        return sorted(f for f in folder.glob("*") if rotated.fullmatch(f.name) and f.is_file())


def vhosts(config: HttpdConfig) -> list[Vhost]:
    """Without any, the main server is the site."""
    sections = config.server.direct("virtualhost") or [config.server]
    return [_vhost(config, section) for section in sections]


def find_sites(config: HttpdConfig) -> dict[str, Vhost]:
    """Vhosts of one name are one site, described by the HTTPS one. A vhost that only redirects to
    another site becomes an alias of it."""
    everything = vhosts(config)
    # Of those that share a name, the last in this order wins.
    ranked = sorted(everything, key=lambda each: (each.redirects_to is None, each.is_secure))
    by_name = {vhost.name: vhost for vhost in ranked}
    sites = {name: vhost for name, vhost in by_name.items() if vhost.redirects_to in (None, name)}
    aliases = defaultdict(set)
    for vhost in everything:
        site_name = vhost.name if vhost.name in sites else vhost.redirects_to
        aliases[site_name].update([vhost.name, *vhost.aliases])
    return {
        name: replace(sites[name], aliases=tuple(sorted(aliases[name] - sites.keys())))
        for name in sorted(sites)
    }


def is_ambiguous(config: HttpdConfig, name: str) -> bool:
    """Whether vhosts with different content or access rules share this name. Neither the log nor
    the handler can tell them apart, so one's pages could be shown on the other."""
    addresses = set()
    ports = set()
    rules = set()
    for vhost in vhosts(config):
        if vhost.name == name and not vhost.redirects_to:
            address, _, port = vhost.connect.rpartition(":")
            addresses.add(address)
            ports.add(port)
            rules.add(_rules_of(vhost))
    is_http_and_https = len(addresses) == 1 and ports <= {"80", "443"}
    return len(rules) > 1 and not is_http_and_https


def _rules_of(vhost: Vhost) -> tuple[tuple[str, str], ...]:
    directives = vhost.section.everything()
    return tuple(
        (each.name, each.text) for each in directives if not _INCIDENTAL.fullmatch(each.name)
    )


def uses_usertrack(config: HttpdConfig) -> bool:
    """mod_usertrack has one cookie and one lifetime per server, so it cannot serve two users."""
    found = (each for each in config.server.everything() if each.name == "cookietracking")
    return any(not _is_ours(config, each) and each.text.lower() == "on" for each in found)


def find_logs(config: HttpdConfig) -> Iterator[tuple[AccessLog, list[str]]]:
    """Each log file, with the sites that write to it. Only each vhost's fullest log is given, as
    another would hold the same requests under other keys."""
    sites = find_sites(config)
    writers = defaultdict(set)
    for vhost in vhosts(config):
        own = _logs(config, vhost.section)
        inherited = _logs(config, config.server, only_global=bool(own))
        usable = [log for log in (*own, *inherited) if _is_usable(log.layout)]
        if usable and vhost.name in sites:
            fullest = max(usable, key=lambda log: "agent" in log.layout.lower())
            writers[fullest].add(vhost.name)
    for log, names in writers.items():
        if len(names) == 1 and "%v" not in log.layout:
            log = replace(log, site=min(names))
        yield log, sorted(names)


def uses_remoteip(config: HttpdConfig) -> bool:
    """Whether the server has a RemoteIPHeader of its own, outside any vhost."""
    return not all(_is_ours(config, each) for each in config.server.direct("remoteipheader"))


def our_address_header(config: HttpdConfig) -> str | None:
    ours = (each for each in config.server.direct("remoteipheader") if _is_ours(config, each))
    return next((each.words[0] for each in ours), None)


def _is_ours(config: HttpdConfig, directive: Directive) -> bool:
    return directive.place.startswith(f"{config.defines.get('ADAPTIVE_CONF')}/")


def _vhost(config: HttpdConfig, section: Directive) -> Vhost:
    server = config.server
    written = section.last_word("servername") or config.vhost_names.get(section.place)
    written = written or socket.getfqdn()
    _, _, host_and_port = written.rpartition("//")
    name = urlsplit(f"//{host_and_port}").hostname or ""
    is_secure = (section.last_word("sslengine") or "").lower() == "on"
    scheme, usual_port = ("https", "443") if is_secure else ("http", "80")
    address, port = _listening(server, section, usual_port)
    origin = f"{scheme}://{name}" if port == usual_port else f"{scheme}://{name}:{port}"
    connect = f"{address}:{port}"
    if not is_secure and written.startswith("https://"):  # A proxy in front ends TLS.
        origin = written.lower().removesuffix(":443")
        connect = f"http://{connect}"
    headers = [*server.direct("remoteipheader"), *section.direct("remoteipheader")]
    theirs = [header.words[0] for header in headers if not _is_ours(config, header)]
    aliases = (word.lower() for each in section.direct("serveralias") for word in each.words)
    return Vhost(
        name=name,
        aliases=tuple(aliases),
        origin=origin,
        connect=connect,
        address_header=theirs[-1] if theirs else None,
        redirects_to=_redirect_target(section),
        section=section,
    )


def _listening(server: Directive, section: Directive, usual_port: str) -> tuple[str, str]:
    """An address and a port at which the vhost can be reached."""
    bound_by_port: dict[str, str] = {}
    for listen in server.direct("listen"):
        bound, _, listened = listen.words[0].rpartition(":")
        bound_by_port.setdefault(listened, bound)
    written = re.fullmatch(r"(.*?)(?::(\d+|\*))?", section.words[0] if section.words else "*")
    assert written
    address, port = written.groups()
    if port in (None, "*"):
        port = usual_port if usual_port in bound_by_port else next(iter(bound_by_port), usual_port)
    if address in _ANY_ADDRESS:
        address = bound_by_port.get(port, "")
    if address in _ANY_ADDRESS:
        address = "127.0.0.1"
    return address, port


def _redirect_target(section: Directive) -> str | None:
    for directive in (*section.direct("redirect"), *section.direct("redirectpermanent")):
        if directive.words[-2:-1] == ["/"]:
            return urlsplit(directive.words[-1]).hostname
    return None


def _logs(config: HttpdConfig, section: Directive, only_global: bool = False) -> list[AccessLog]:
    layouts = dict(NICKNAMES)
    for directive in (*config.server.direct("logformat"), *section.direct("logformat")):
        layout, nickname = _two_words(directive)
        layouts[nickname] = layout  # With no nickname, it is the one that TransferLog uses.
    kinds = ("globallog",) if only_global else ("customlog", "transferlog", "globallog")
    found = []
    for kind in kinds:
        for directive in section.direct(kind):
            file, written = _two_words(directive)
            if not file.startswith(("|", "/dev/")):
                layout = layouts.get(written) or written or NICKNAMES["common"]
                found.append(AccessLog(config.root / file, layout))
    return found


def _two_words(directive: Directive) -> tuple[str, str]:
    """The first two arguments, of which the second is optional."""
    first, second, *_ = [*directive.words, ""]
    return first, second


def _is_usable(layout: str) -> bool:
    try:
        compile_format(layout)
    except InputError:
        return False
    return True
