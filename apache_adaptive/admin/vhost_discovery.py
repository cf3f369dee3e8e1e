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
from .httpd_config import Directive, HttpdConfig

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


@dataclass(frozen=True)
class Log:
    """`site` is None where each line names its own vhost."""

    file: Path
    layout: str
    site: str | None

    def with_rotated(self) -> list[Path]:
        rotated = re.compile(rf"{re.escape(self.file.name)}([.-][\d-]+)?(\.gz|\.bz2|\.xz)?")
        folder = self.file.parent
        return sorted(f for f in folder.glob("*") if rotated.fullmatch(f.name) and f.is_file())


def vhosts(config: HttpdConfig) -> list[Vhost]:
    """Without any, the main server is the site."""
    sections = config.server.direct("virtualhost") or [config.server]
    return [_vhost(config, section) for section in sections]


def find_sites(config: HttpdConfig) -> dict[str, Vhost]:
    """Vhosts of one name are one site, which HTTPS speaks for. One that only redirects to another
    site becomes an alias of it."""
    everything, sites = vhosts(config), {}
    for vhost in sorted(everything, key=lambda v: (v.redirects_to is None, v.origin[4] == "s")):
        sites[vhost.name] = vhost
    for vhost in list(sites.values()):
        if vhost.redirects_to not in (None, vhost.name):
            del sites[vhost.name]
    for name, site in sites.items():
        own = (
            v
            for v in everything
            if name == v.name or (v.name not in sites and name == v.redirects_to)
        )
        aliases = {alias for vhost in own for alias in (vhost.name, *vhost.aliases)} - sites.keys()
        sites[name] = replace(site, aliases=tuple(sorted(aliases)))
    return dict(sorted(sites.items()))


def is_ambiguous(config: HttpdConfig, name: str) -> bool:
    """Whether vhosts with different content or access rules share this name. Neither the log nor
    the handler can tell them apart, so one's pages could be shown on the other."""
    namesakes = [v for v in vhosts(config) if v.name == name and not v.redirects_to]
    places = [v.connect.rpartition(":") for v in namesakes]
    is_a_pair = len({at for at, _, _ in places}) == 1 and {port for *_, port in places} <= {
        "80",
        "443",
    }
    rules = {
        tuple((d.name, d.text) for d in v.section.everything() if not _INCIDENTAL.fullmatch(d.name))
        for v in namesakes
    }
    return len(rules) > 1 and not is_a_pair


def uses_usertrack(config: HttpdConfig) -> bool:
    """mod_usertrack has one cookie and one lifetime per server, so it cannot serve two users."""
    found = (each for each in config.server.everything() if each.name == "cookietracking")
    return any(not _is_ours(config, each) and each.text.lower() == "on" for each in found)


def find_logs(config: HttpdConfig) -> Iterator[tuple[Log, list[str]]]:
    """Each log file, with the sites that write to it. Only each vhost's fullest log is given, as
    another would hold the same requests under other keys."""
    sites, writers = find_sites(config), defaultdict(set)
    for vhost in (vhost for vhost in vhosts(config) if vhost.name in sites):
        own = _logs(config, vhost.section)
        inherited = _logs(config, config.server, only_global=bool(own))
        usable = [log for log in (*own, *inherited) if _is_usable(log[1])]
        if usable:
            writers[max(usable, key=lambda log: "agent" in log[1].lower())].add(vhost.name)
    for (file, layout), names in writers.items():
        site = None if "%v" in layout or len(names) > 1 else min(names)
        yield Log(file, layout, site), sorted(names)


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
    name = urlsplit("//" + (written or socket.getfqdn()).rpartition("//")[2]).hostname or ""
    is_secure = (section.last_word("sslengine") or "").lower() == "on"
    address, port = _listening(server, section, "443" if is_secure else "80")
    scheme, usual_port = ("https", "443") if is_secure else ("http", "80")
    origin, connect = f"{scheme}://{name}" + f":{port}" * (port != usual_port), f"{address}:{port}"
    if not is_secure and (written or "").startswith("https://"):  # A proxy in front ends TLS.
        origin, connect = (written or "").lower().removesuffix(":443"), f"http://{connect}"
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
    listens = [each.words[0].rpartition(":")[::2] for each in server.direct("listen")]
    written = re.fullmatch(r"(.*?)(?::(\d+|\*))?", section.words[0] if section.words else "*")
    assert written
    address, port = written[1], written[2]
    if port in (None, "*"):
        ports = [port for _, port in listens]
        port = usual_port if usual_port in ports or not ports else ports[0]
    if address in _ANY_ADDRESS:
        address = next((bound for bound, listened in listens if listened == port), "")
    return "127.0.0.1" if address in _ANY_ADDRESS else address, port


def _redirect_target(section: Directive) -> str | None:
    for directive in (*section.direct("redirect"), *section.direct("redirectpermanent")):
        if directive.words[-2:-1] == ["/"]:
            return urlsplit(directive.words[-1]).hostname
    return None


def _logs(
    config: HttpdConfig, section: Directive, only_global: bool = False
) -> list[tuple[Path, str]]:
    formats = (*config.server.direct("logformat"), *section.direct("logformat"))
    layouts = NICKNAMES | {[*each.words, ""][1]: each.words[0] for each in formats}
    kinds = ("globallog",) if only_global else ("customlog", "transferlog", "globallog")
    found = []
    for directive in (each for kind in kinds for each in section.direct(kind)):
        file, layout, *_ = *directive.words, ""
        if not file.startswith(("|", "/dev/")):
            found.append((config.root / file, layouts.get(layout) or layout or NICKNAMES["common"]))
    return found


def _is_usable(layout: str) -> bool:
    try:
        compile_format(layout)
    except InputError:
        return False
    return True
