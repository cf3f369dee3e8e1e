"""An Apache of our own on loopback, with the shipped snippets. The system's is left alone."""

import os
import signal
import socket
import stat
import subprocess
import time
from dataclasses import replace
from pathlib import Path

from ..errors import ApacheError
from .httpd_config_reader import find_program, module_dir
from .httpd_config_writer import Account, Runtime

_MODULES = """
    unixd log_config authn_core authn_file authz_core authz_host authz_user authz_groupfile
    auth_basic access_compat alias dir env expires filter headers include mime negotiation remoteip
    rewrite setenvif substitute usertrack wsgi
"""
_SYSTEM_PYTHON = Path("/usr/bin/python3")  # The one that a distribution's mod_wsgi embeds.
_START_SECONDS = 20


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        _, port = probe.getsockname()
        return port


def find_apache() -> str:
    """The server's program, provided that it has mod_wsgi."""
    program = find_program("apache2", "httpd")
    if not (module_dir() / "mod_wsgi.so").exists():
        raise ApacheError("mod_wsgi is not installed")
    return program


def unprivileged_runtime(folder: Path) -> Runtime:
    """Our code as Apache can run it. For root, that means as `nobody`, from places it can read."""
    account = None
    if os.geteuid() == 0:
        account = Account.of("nobody")
    current = Runtime.current(account)
    package = expose(current.package_dir, folder / "package" / current.package_dir.name)
    libraries = [
        expose(library, folder / f"libraries-{at}")
        for at, library in enumerate(current.libraries)
        if library.name.endswith("-packages")
    ]
    runtime = replace(
        current, python=_SYSTEM_PYTHON, package_dir=package, libraries=(package.parent, *libraries)
    )
    imports = "import apache_adaptive.web.wsgi, scipy.sparse"
    check = [*runtime.as_user(), *runtime.interpreter(), "-c", imports]
    if subprocess.run(check, capture_output=True, cwd="/").returncode:
        raise ApacheError("mod_wsgi's Python cannot load the libraries installed for this one")
    return runtime


def expose(source: Path, place: Path) -> Path:
    """A link to `source` at `place`, or a copy if the user `nobody` could not follow the link."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if is_reachable(source) and (
        os.geteuid() != 0 or _others_may(source, stat.S_IROTH | stat.S_IXOTH)
    ):
        place.symlink_to(source.resolve())
    else:
        # Not checked: a dangling link in somebody's site is no reason to stop.
        # With new times, Python would pass over its bytecode and compile numpy at every start.
        subprocess.run(["cp", "-RL", "--preserve=timestamps", source, place])
        subprocess.run(["chmod", "-R", "a+rX", place], check=True)
    return place


def is_reachable(path: Path) -> bool:
    return os.geteuid() != 0 or all(_others_may(up, stat.S_IXOTH) for up in path.resolve().parents)


def _others_may(path: Path, bits: int) -> bool:
    return not path.exists() or path.stat().st_mode & bits == bits


class PrivateApache:
    """`configuration` follows the basics: modules, user, error log and a port on 127.0.0.1."""

    def __init__(
        self,
        folder: Path,
        port: int,
        runtime: Runtime,
        configuration: str,
        modules: str = "mpm_event",
    ) -> None:
        self.port = port
        self.file = folder / "httpd.conf"
        self.error_log = folder / "error.log"
        self.program = find_apache()
        self._process: subprocess.Popen[bytes] | None = None
        loads = (
            f"<IfModule !{name}_module>\nLoadModule {name}_module {file}\n</IfModule>"
            for name in f"{modules} {_MODULES}".split()
            if (file := module_dir() / f"mod_{name}.so").exists()
        )
        basics = [
            *loads,
            f"ServerRoot {folder}\nDefaultRuntimeDir {folder}\nPidFile {folder}/httpd.pid",
            f"ErrorLog {self.error_log}\nWSGISocketPrefix {folder}/wsgi",
            f"Listen 127.0.0.1:{port}\nServerName localhost\nTypesConfig /etc/mime.types",
            "User {}\nGroup {}".format(*runtime.account) if runtime.account else "",
            "DirectoryIndex index.html index.htm index.xhtml",
            "<Directory />\nRequire all denied\n</Directory>",
        ]
        self.file.write_text("\n".join([*basics, configuration]))

    def start(self) -> None:
        with self.error_log.open("ab") as errors:
            command = [self.program, "-f", str(self.file), "-DFOREGROUND"]
            # Apache signals its whole process group when it stops.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                start_new_session=True,
            )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            if b"resuming normal operations" in self.error_log.read_bytes():
                return
            time.sleep(0.05)
        self.stop()
        raise ApacheError(f"Apache did not start:\n{self.error_log.read_text(errors='replace')}")

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def reload(self) -> None:
        os.kill(self.pid, signal.SIGUSR1)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()
