"""A visitor is a keyed hash: of the cookie where there is one, else of address and user agent."""

import ipaddress
import os
import re
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

from ..config import Settings
from ..config.converters import Network
from ..errors import ConfigError
from ..system.files import creating, make_folder

COOKIE_NAME = "adaptive_id"
OPT_OUT_COOKIE = "adaptive_off"
# mod_usertrack accepts any value a client sends; only its own shape is hard to guess.
COOKIE_VALUE = r"[0-9a-f]{1,8}\.[0-9a-f]{13,14}"

_IN_HEADER = re.compile(rf"(?:^|; ?){COOKIE_NAME}=({COOKIE_VALUE})(?:;|$)")
_ADDRESSES = re.compile(r"[\[\]\da-fA-F.:]*[.:][\[\]\da-fA-F.:]+(?:, ?[^\s,\"]+)*")
_LEAST_SECRET_BYTES = 16
_LONGEST_FORWARDED = 1000


def cookie_in(header: str) -> str | None:
    found = _IN_HEADER.search(header)
    return found[1] if found else None


class VisitorKeys:
    """Keys are 63 bits: stable for one secret, and meaningless without it."""

    def __init__(self, settings: Settings) -> None:
        secret = _read_secret(settings.secret_file or _own_secret(settings))
        self._keyed = blake2b(key=blake2b(secret).digest(), digest_size=8)

    def of_cookie(self, value: str) -> int:
        return self._key(f"cookie {value}")

    def of_address(self, address: str, agent: str) -> int:
        return self._key(f"address {address.lower()} {agent}")

    def token(self, purpose: str) -> str:
        """Text that only a holder of the secret can know."""
        return f"{self._key(f'token {purpose}'):016x}"

    def _key(self, text: str) -> int:
        digest = self._keyed.copy()
        digest.update(text.encode())
        return int.from_bytes(digest.digest()) >> 1


def secret_file_of(settings: Settings) -> Path:
    return settings.secret_file or settings.state_dir / "secret"


def _own_secret(settings: Settings) -> Path:
    file = secret_file_of(settings)
    state_dir = settings.state_dir
    try:
        if not file.exists():
            make_folder(state_dir)
            create_secret(file)
    except OSError as error:
        raise ConfigError(
            f"{state_dir}: cannot be written: {error.strerror}; use sudo, or give --state-dir"
        ) from None
    return file


def create_secret(file: Path) -> None:
    """Processes that start together end up with the same one."""
    with creating(file) as draft:
        # Through one descriptor, as root may be writing in a folder that another user owns.
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(descriptor, "w") as stream:
            print(os.urandom(32).hex(), file=stream)
            if os.geteuid() == 0:  # The service, which owns the folder, must be able to read it.
                os.fchown(descriptor, file.parent.stat().st_uid, -1)


def _read_secret(file: Path) -> bytes:
    try:
        secret = file.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    except OSError as error:
        raise ConfigError(f"{file}: the secret cannot be read: {error.strerror}") from None
    if len(secret) < _LEAST_SECRET_BYTES:
        raise ConfigError(f"{file}: the secret is too short; use `openssl rand -hex 32`")
    return secret


def client_address(peer: str, forwarded: str, trusted: Sequence[Network]) -> str:
    """The right-most address that is not a trusted proxy; clients can forge those further left."""
    listed = _ADDRESSES.findall(forwarded[-_LONGEST_FORWARDED:])
    hops = peer.split(",")
    if listed:
        hops = listed[-1].split(",") + hops
    for hop in reversed(hops):
        address = _without_port(hop.strip())
        try:
            parsed = ipaddress.ip_address(address)
        except ValueError:
            break
        if not any(parsed in network for network in trusted):
            break
    return address


def _without_port(hop: str) -> str:
    if hop.startswith("["):
        return hop[1:].partition("]")[0]
    return hop.partition(":")[0] if hop.count(":") == 1 else hop


def consent_pattern(cookie: str) -> str:
    """For a Cookie header, in Python and in Apache. `cookie` is a name, or name=value."""
    ending = "(;|$)" if "=" in cookie else "="
    return "(^|; ?)" + cookie.replace(".", "[.]") + ending
