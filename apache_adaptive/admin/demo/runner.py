"""Starting and stopping the demo's server, pipe and miner."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...config import Settings, load_settings
from ...errors import AdaptiveError, ApacheError
from ...logs.files import LogFile
from ...logs.formats import usual_format
from ..httpd_config_writer import Runtime, httpd_settings
from ..private_apache import PrivateApache, expose, find_apache, is_reachable, unprivileged_runtime
from .embedded_server import EmbeddedServer
from .sample_site import write_log, write_site

_SITE = "localhost"
_SHARED_SECTIONS = ("mount", "logs", "sessions", "pages", "mining", "suggestions", "appearance")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Demo:
    """`config` lends its settings for pages, mining and so on, but never its store or sites."""

    port: int
    docroot: Path | None = None
    log_file: Path | None = None
    config: Path | None = None
    state_dir: Path | None = None


def run_demo(demo: Demo, ready: Callable[[str], None]) -> None:
    """Runs until it is interrupted, and leaves nothing behind."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="apache-adaptive-")))
        folder.chmod(0o755)
        os.umask(0o022)
        try:
            find_apache()
            runtime, has_apache = unprivileged_runtime(folder), True
        except ApacheError as error:
            log.warning("%s, so the demo runs on an embedded server instead.", error)
            runtime, has_apache = Runtime.current(None), False
        docroot, log_file, config = _prepare(demo, folder, runtime)
        settings = load_settings(config)
        command = runtime.command(config)
        # This also makes the secret, which must belong to the user that the parts run as.
        with open(log_file or os.devnull, "rb") as lines:
            _run([*command, "import", "-"], lines)

        server: PrivateApache | EmbeddedServer
        if has_apache:
            server = _apache(folder, demo.port, docroot, config, settings, runtime)
        else:
            server = EmbeddedServer(demo.port, docroot, config, [*command, "pipe"])
        server.start()
        stack.callback(server.stop)
        _run([*command, "mine"], subprocess.DEVNULL)
        watch = [*command, "mine", "--watch", "--keep-expired"]
        miner = subprocess.Popen(watch, stdout=subprocess.DEVNULL, cwd="/", start_new_session=True)
        stack.callback(miner.wait)
        stack.callback(miner.terminate)
        ready(f"http://127.0.0.1:{demo.port}/")
        raise AdaptiveError(f"the miner stopped with status {miner.wait()}")


def _run(command: list[str], stdin: Any) -> None:
    if subprocess.run(command, stdin=stdin, stdout=sys.stderr, cwd="/").returncode:
        raise AdaptiveError("the demo cannot go on")


def _prepare(demo: Demo, folder: Path, runtime: Runtime) -> tuple[Path, Path | None, Path]:
    """The document root, the log and the settings file."""
    mount = load_settings(demo.config).mount
    lent = yaml.load(demo.config.read_bytes(), yaml.SafeLoader) if demo.config else None
    document = {key: value for key, value in (lent or {}).items() if key in _SHARED_SECTIONS}
    docroot, log_file = folder / "site", demo.log_file
    if demo.docroot:
        expose(demo.docroot, docroot)
    else:
        sections = write_site(docroot, folder, mount)
        document["appearance"] = {"header": "header.html", "footer": "footer.html"}
        if not log_file:
            log_file = folder / "simulated.log"
            write_log(log_file, sections)
    state_dir = demo.state_dir or folder / "state"
    if runtime.account and not is_reachable(state_dir):
        log.warning("Apache's user cannot reach %s, so a temporary folder is used.", state_dir)
        state_dir = folder / "state"
    state_dir.mkdir(parents=True, exist_ok=True)
    if runtime.account and not any(state_dir.iterdir()):
        shutil.chown(state_dir, *runtime.account)
    site = {"origin": f"http://127.0.0.1:{demo.port}", "aliases": _busiest_vhost(log_file)}
    document |= {"state_dir": str(state_dir.absolute()), "sites": {_SITE: site}}
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump(document))
    return docroot, log_file, config


def _busiest_vhost(log_file: Path | None) -> list[str]:
    lines = next(LogFile(str(log_file)).chunks()).splitlines() if log_file else []
    matches = filter(None, map(usual_format().pattern.match, lines))
    vhosts = Counter(match["vhost"] for match in matches if match["vhost"])
    return [name for name, _ in vhosts.most_common(1)]


def _apache(
    folder: Path, port: int, docroot: Path, config: Path, settings: Settings, runtime: Runtime
) -> PrivateApache:
    generated = folder / "httpd-settings.conf"
    generated.touch(0o600)
    generated.write_text(httpd_settings(settings, config, runtime))
    configuration = f"""
        DocumentRoot {docroot}
        <Directory {docroot}>
            Require all granted
            AllowOverride All Nonfatal=Unknown
            Options FollowSymLinks
        </Directory>
        <FilesMatch "^\\.ht|\\.php$">
            Require all denied
        </FilesMatch>
        Include {generated}
        Include {runtime.package_dir}/conf/apache-adaptive.conf
    """
    return PrivateApache(folder, port, runtime, configuration)
