"""Writing the generated file through which the YAML settings reach Apache."""

import grp
import pwd
import re
import shutil
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ..config import Settings
from ..crawler.anonymous_client import secret_header
from ..errors import ApacheError
from ..logs.visitor_keys import VisitorKeys, consent_pattern

PACKAGE_DIR = Path(__file__).resolve().parents[1]
SERVICE_USER = "apache-adaptive"

_SYSTEM_LIBRARIES = Path("/usr/lib/python3/dist-packages")
_AS_REGEX = str.maketrans({".": "[.]", "*": "[^:]*", "?": "[^:]"})


class Account(NamedTuple):
    user: str
    group: str

    @classmethod
    def of(cls, user: str) -> "Account":
        """With the user's own group. Raises KeyError if there is no such user."""
        return cls(user, grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name)


@dataclass(frozen=True)
class Runtime:
    """How Apache runs our code. With no `account`, it runs as Apache does."""

    python: Path
    package_dir: Path
    libraries: tuple[Path, ...]
    account: Account | None

    @classmethod
    def current(cls, account: Account | None) -> "Runtime":
        folders = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
        if PACKAGE_DIR.parent == _SYSTEM_LIBRARIES:
            return cls(Path(sys.executable), PACKAGE_DIR, (), account)
        libraries = dict.fromkeys(filter(Path.is_dir, [PACKAGE_DIR.parent, *folders]))
        return cls(Path(sys.executable), PACKAGE_DIR, tuple(libraries), account)

    def as_user(self) -> list[str]:
        """What a command starts with to run as the service's user, never as root."""
        if not self.account:
            return ["env"]
        ids = [f"--reuid={self.account.user}", f"--regid={self.account.group}"]
        return [shutil.which("setpriv") or "setpriv", *ids, "--clear-groups", "--no-new-privs"]

    def interpreter(self) -> list[str]:
        path = ["env", f"PYTHONPATH={self._python_path}"] if self.libraries else []
        return [*path, str(self.python), "-P"]

    def command(self, config: Path) -> list[str]:
        """`apache-adaptive`, as the service runs it."""
        return [
            *self.as_user(),
            *self.interpreter(),
            "-m",
            "apache_adaptive",
            "--config",
            str(config),
        ]

    def daemon_options(self) -> list[str]:
        options = []
        if self.account:
            options += [f"user={self.account.user}", f"group={self.account.group}"]
        if self.libraries:
            options.append(f"python-path={self._python_path}")
        return options

    @property
    def _python_path(self) -> str:
        return ":".join(map(str, self.libraries))


def httpd_settings(
    settings: Settings, config: Path, runtime: Runtime, has_remoteip: bool = False
) -> str:
    """`has_remoteip`: the server has a RemoteIPHeader of its own, which must stay as it is."""
    files = ["--config", str(config.absolute()), "--state-dir", str(settings.state_dir)]
    pipe = [*runtime.interpreter(), "-m", "apache_adaptive", *files, "pipe"]
    for word in (*pipe, str(runtime.package_dir)):
        if not re.fullmatch(r"[\w@+=:,./-]+", word):
            raise ApacheError(f"{word}: a path for Apache may have only letters, digits and -_./")
    defines = shared_defines(settings, has_remoteip) | {
        "ADAPTIVE_CONF": str(runtime.package_dir / "conf"),
        "ADAPTIVE_CONFIG": str(config.absolute()),
        "ADAPTIVE_AS_USER": " ".join(runtime.as_user()),
        "ADAPTIVE_PIPE": " ".join(pipe),
        "ADAPTIVE_DAEMON": " ".join(["home=/", *runtime.daemon_options()]),
    }
    lines = [
        f"# Generated from {config.absolute()}. Edit that file, not this one.",
        "# It holds a secret: keep it readable by root alone.",
        *(f'Define {name} "{value}"' for name, value in defines.items() if value),
    ]
    return "\n".join(lines) + "\n"


def shared_defines(settings: Settings, has_remoteip: bool) -> dict[str, str | None]:
    """The variables that follow from the YAML. None is one that must not be defined."""
    cookie = settings.cookie
    lifetime = str(settings.sessions.retention)
    return {
        "ADAPTIVE_MOUNT": settings.mount,
        "ADAPTIVE_STATE": str(settings.state_dir),
        "ADAPTIVE_COOKIE_SECONDS": None if cookie.mode == "none" else lifetime,
        "ADAPTIVE_CONSENT": consent_pattern(cookie.consent) if cookie.mode == "consent" else None,
        "ADAPTIVE_TRUSTS_PROXIES": "True" if settings.logs.trusted_proxies else None,
        "ADAPTIVE_LEFT_OUT": _left_out(settings),
        "ADAPTIVE_ADDRESS_HEADER": None if has_remoteip else secret_header(VisitorKeys(settings)),
    }


def _left_out(settings: Settings) -> str | None:
    """Matches the Host headers of disabled sites. A wildcard spares the names of the others."""

    def hosts(enabled: bool) -> set[str]:
        sites = (site for site in settings.sites.values() if site.enabled == enabled)
        return {name for site in sites for name in site.host_names if name}

    def any_of(names: set[str]) -> str:
        return f"({'|'.join(sorted(names)).translate(_AS_REGEX)})[.]?(:|$)"

    if not (left_out := hosts(enabled=False)):
        return None
    spared = {
        name
        for name in hosts(enabled=True) - left_out
        if not re.search(r"[*?]", name) and any(fnmatchcase(name, each) for each in left_out)
    }
    if spared:
        return f"^(?!{any_of(spared)}){any_of(left_out)}"
    return f"^{any_of(left_out)}"
