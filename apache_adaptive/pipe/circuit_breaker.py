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
from ..system.processes import is_stopped, resume, siblings_named
from ..units import SECOND_US

_PROBE_EVERY, _LONGEST_HOLD = 1, 30
_PROBE_SECONDS = 10
# A page whose server-side include has hung is logged as a success, but this late.
_SLOW_REQUEST = 2.5
_SUSPICION_EVERY = 5
# A quicker 503, such as that of a site under maintenance, has held no worker.
_LEAST_TIMEOUT = 0.9
_RESUME_AFTER = 20
# mod_wsgi may cut the name of its processes this short.
_DAEMON_NAME = "(wsgi:apach"
_SEARCH_PATHS = re.compile("search|report|forget")

log = logging.getLogger(__name__)


class _Part(NamedTuple):
    """One of the process groups in conf/server.conf."""

    name: str
    probe: str
    is_search: bool


_PARTS = (_Part("suggestions", "suggestions.json", False), _Part("search", "search.json", True))


def start_breakers(
    settings: Callable[[], LiveSettings], state_dir: Path
) -> Callable[[bytes], None]:
    """Returns what the drain is to call with all that it reads."""
    breakers = [_Breaker(part, settings(), state_dir) for part in _PARTS]

    def observe(lines: bytes) -> None:
        if b"\t504\t" in lines or b"\t503\t" in lines:
            for breaker in breakers:
                breaker.examine(lines)
            return
        started = lines[2:18]
        if started.isdigit() and time.time() - int(started) / SECOND_US > _SLOW_REQUEST:
            breakers[0].suspect(lines)

    return observe


class _Breaker:
    def __init__(self, part: _Part, settings: LiveSettings, state_dir: Path) -> None:
        self._part, self._settings = part, settings
        self._file = state_dir / f"{part.name}.down"
        self._lines: deque[tuple[float, bytes]] = deque(maxlen=8)
        self._slow_line: bytes | None = None
        self._woken = threading.Event()
        self._vhost = ""
        self._hold = self._closed_at = self._suspect_at = 0.0
        threading.Thread(target=self._run, name=f"{part.name} breaker", daemon=True).start()

    def examine(self, lines: bytes) -> None:
        self._lines.append((time.time(), lines))
        self._woken.set()

    def suspect(self, lines: bytes) -> None:
        if time.monotonic() >= self._suspect_at:
            self._suspect_at = time.monotonic() + _SUSPICION_EVERY
            self._slow_line = lines.partition(b"\n")[0]
            self._woken.set()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            with suppress(AdaptiveError, OSError):
                # The file may be that of a consumer which has ended.
                if self._has_timed_out() or self._fails_when_suspected() or self._file.exists():
                    self._refuse_until_it_answers()
            self._woken.wait(_PROBE_EVERY)

    def _has_timed_out(self) -> bool:
        """A 503 or 504 with no outcome is Apache's own. A POST may be the client's fault."""
        pattern = pipe_format().pattern
        while self._lines:
            start = f"GET {self._settings.get().mount}/"
            read_at, lines = self._lines.popleft()
            texts = lines.decode("latin-1").split("\n")
            for line in filter(None, map(pattern.match, (text for text in texts if start in text))):
                is_silent = line["status"] in ("503", "504") and line["outcome"] == "-"
                is_search = bool(_SEARCH_PATHS.match(line["request"], len(start)))
                is_ours = line["request"].startswith(start) and is_search == self._part.is_search
                is_news = self._closed_at < int(line["time"]) / SECOND_US < read_at - _LEAST_TIMEOUT
                if is_silent and is_ours and is_news:
                    self._vhost = line["vhost"]
                    return True
        return False

    def _fails_when_suspected(self) -> bool:
        slow, self._slow_line = self._slow_line, None
        line = pipe_format().pattern.match(slow.decode("latin-1")) if slow else None
        if line is None or "html" not in line["type"]:
            return False
        self._vhost = line["vhost"]
        return self._is_hung()

    def _refuse_until_it_answers(self) -> None:
        # A handler that answers the probe, but hangs on visitors, is tried less and less often.
        is_relapse = time.time() < self._closed_at + _LONGEST_HOLD
        self._hold = min(max(1, 2 * self._hold), _LONGEST_HOLD) if is_relapse else 0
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
        from ..system.http_client import HttpClient

        with suppress(AdaptiveError):
            if site := self._site():
                target = f"{self._settings.get().mount}/{self._part.probe}?limit=0"
                started = time.monotonic()
                with closing(HttpClient(site.origin or "", _PROBE_SECONDS, site.connect)) as client:
                    answer = client.get(target, {"Adaptive-Probe": "1"})
                is_silent = answer.status in (503, 504) and "Adaptive-Outcome" not in answer.headers
                return is_silent and time.monotonic() - started >= _LEAST_TIMEOUT
        return False

    def _site(self) -> Site | None:
        settings = self._settings.get()
        sites = (settings.site_serving(self._vhost), *settings.sites.values())
        return next((site for site in sites if site and site.enabled and site.origin), None)
