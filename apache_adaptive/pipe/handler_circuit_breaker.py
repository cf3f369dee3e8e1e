"""Circuit breakers, which keep a hung handler from holding Apache's workers.

They run in the pipe consumer, which sees in the log when Apache has given up on the handler.
While a breaker's file exists, conf/site.conf has Apache refuse that part's requests at once.
"""

import logging
import re
import stat
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from ..config import LiveSettings, Site
from ..errors import AdaptiveError
from ..logs.formats import pipe_format
from ..logs.handler_events import OUTCOME_HEADER
from ..system.processes import is_stopped, resume, siblings_named
from ..units import SECOND_US

_PROBE_EVERY = 1
_LONGEST_HOLD = 30
_PROBE_SECONDS = 10
# A page whose server-side include has hung is logged as a success, but this late.
_SLOW_REQUEST = 2.5
_SLOW_PROBE_EVERY = 5
# A quicker 503, such as that of a site under maintenance, has held no worker.
_LEAST_TIMEOUT = 0.9
# A daemon that a signal has stopped is resumed after this long.
_RESUME_AFTER = 20
# Where a piped line has its time: after the version and a tab, in 16 digits.
_FIRST_TIME = slice(2, 18)
_KEPT_ERROR_BATCHES = 8
# mod_wsgi may cut the name of its processes this short.
_DAEMON_NAME = "(wsgi:apach"
_SEARCH_PATHS = re.compile("search|report|forget")

log = logging.getLogger(__name__)


class _Part(NamedTuple):
    """One of the process groups in conf/server.conf."""

    name: str
    probe: str
    is_search: bool


_SUGGESTIONS = _Part("suggestions", "suggestions.json", is_search=False)
_SEARCH = _Part("search", "search.json", is_search=True)


def start_breakers(
    settings: Callable[[], LiveSettings], state_dir: Path
) -> Callable[[bytes], None]:
    """Returns what the pipe's buffer is to call with all that it reads. That must be quick."""
    suggestions = _Breaker(_SUGGESTIONS, settings(), state_dir)
    search = _Breaker(_SEARCH, settings(), state_dir)

    def observe(lines: bytes) -> None:
        if b"\t504\t" in lines or b"\t503\t" in lines:
            suggestions.note_errors(lines)
            search.note_errors(lines)
            return
        started = lines[_FIRST_TIME]
        if started.isdigit() and time.time() - int(started) / SECOND_US > _SLOW_REQUEST:
            suggestions.note_slow_request(lines)

    return observe


class _Breaker:
    def __init__(self, part: _Part, settings: LiveSettings, state_dir: Path) -> None:
        self._part = part
        self._settings = settings
        self._file = state_dir / f"{part.name}.down"
        self._error_lines: deque[tuple[float, bytes]] = deque(maxlen=_KEPT_ERROR_BATCHES)
        self._slow_line: bytes | None = None
        self._woken = threading.Event()
        self._vhost = ""
        self._hold = self._closed_at = self._next_slow_probe = 0.0
        threading.Thread(target=self._run, name=f"{part.name} breaker", daemon=True).start()

    def note_errors(self, lines: bytes) -> None:
        self._error_lines.append((time.time(), lines))
        self._woken.set()

    def note_slow_request(self, lines: bytes) -> None:
        if time.monotonic() >= self._next_slow_probe:
            self._next_slow_probe = time.monotonic() + _SLOW_PROBE_EVERY
            self._slow_line = lines.partition(b"\n")[0]
            self._woken.set()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            with suppress(AdaptiveError, OSError):
                # The file may be that of a consumer which has ended.
                if (
                    self._has_timed_out()
                    or self._is_hung_after_slow_request()
                    or self._file.exists()
                ):
                    self._refuse_until_it_answers()
            self._woken.wait(_PROBE_EVERY)

    def _has_timed_out(self) -> bool:
        pattern = pipe_format().pattern
        while self._error_lines:
            read_at, lines = self._error_lines.popleft()
            # A POST that times out may be the client's fault.
            start = f"GET {self._settings.get().mount}/"
            for text in lines.decode("latin-1").split("\n"):
                line = pattern.match(text) if start in text else None
                if line and self._is_timeout(line, start, read_at):
                    self._vhost = line["vhost"]
                    return True
        return False

    def _is_timeout(self, line: re.Match[str], start: str, read_at: float) -> bool:
        """A 503 or 504 with no outcome is Apache's own."""
        if line["status"] not in ("503", "504") or line["outcome"] != "-":
            return False
        is_search = bool(_SEARCH_PATHS.match(line["request"], len(start)))
        if not line["request"].startswith(start) or is_search != self._part.is_search:
            return False
        return self._closed_at < int(line["time"]) / SECOND_US < read_at - _LEAST_TIMEOUT

    def _is_hung_after_slow_request(self) -> bool:
        slow, self._slow_line = self._slow_line, None
        line = pipe_format().pattern.match(slow.decode("latin-1")) if slow else None
        if line is None or "html" not in line["type"]:
            return False
        self._vhost = line["vhost"]
        return self._is_hung()

    def _refuse_until_it_answers(self) -> None:
        # A handler that answers the probe, but hangs on visitors, is tried less and less often.
        is_relapse = time.time() < self._closed_at + _LONGEST_HOLD
        if is_relapse:
            self._hold = min(max(1, 2 * self._hold), _LONGEST_HOLD)
        else:
            self._hold = 0
        opened_at = time.monotonic()
        self._open()
        time.sleep(self._hold)
        while self._is_hung():
            self._open()
            if time.monotonic() > opened_at + _RESUME_AFTER:
                for pid in filter(is_stopped, siblings_named(_DAEMON_NAME)):
                    resume(pid)
            time.sleep(_PROBE_EVERY)
        self._closed_at = time.time()
        self._file.unlink(missing_ok=True)
        log.warning("the handler for %s answers again", self._part.name)

    def _open(self) -> None:
        if not self._file.exists():
            # Apache's user must be able to see that the file is there. It can read nothing else.
            folder = self._file.parent
            folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
            self._file.touch()
            log.error("the handler for %s has hung; its requests are refused", self._part.name)

    def _is_hung(self) -> bool:
        """If the site cannot be asked, visitors' requests will tell."""
        from ..system.http_client import HttpClient  # Seldom needed, and ssl takes memory.

        try:
            site = self._site()
            if site is None or site.origin is None:
                return False
            target = f"{self._settings.get().mount}/{self._part.probe}?limit=0"
            started = time.monotonic()
            with closing(HttpClient(site.origin, _PROBE_SECONDS, site.connect)) as client:
                answer = client.get(target, {"Adaptive-Probe": "1"})
        except AdaptiveError:
            return False
        is_from_apache = answer.status in (503, 504) and OUTCOME_HEADER not in answer.headers
        return is_from_apache and time.monotonic() - started >= _LEAST_TIMEOUT

    def _site(self) -> Site | None:
        settings = self._settings.get()
        sites = (settings.site_serving(self._vhost), *settings.sites.values())
        return next((site for site in sites if site and site.enabled and site.origin), None)
