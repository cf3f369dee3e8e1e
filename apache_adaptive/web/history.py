"""Who is asking, and what they have seen. Only a cookie ever selects a history."""

import logging
import re
import threading
import time
from functools import cached_property

from ..backend import open_store
from ..config import Settings
from ..errors import AdaptiveError
from ..logs.visitor_keys import VisitorKeys, consent_pattern
from ..store import Store
from ..units import SECOND_US, now_us
from .request_response import Request

# After the store has failed, requests go without history for this long and do not wait on it.
_BACKOFF_SECONDS = 3

log = logging.getLogger(__name__)


class VisitorHistories:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._local = threading.local()
        self._consent = re.compile(consent_pattern(settings.cookie.consent))
        self._resume_at = 0.0

    @cached_property
    def keys(self) -> VisitorKeys:
        return VisitorKeys(self._settings)

    @property
    def store(self) -> Store:
        if not hasattr(self._local, "store"):
            self._local.store = open_store(self._settings)
        return self._local.store

    def visitor(self, request: Request) -> int | None:
        mode = self._settings.cookie.mode
        cookie = request.cookie
        if cookie is None or mode == "none" or request.has_opted_out:
            return None
        if self.lacks_consent(request):
            return None
        # A cache could store the page that includes us, unless include.conf has made it private.
        if request.is_included and "adaptive_private_page" not in request.environ:
            return None
        return self.keys.of_cookie(cookie)

    def lacks_consent(self, request: Request) -> bool:
        return self._settings.cookie.mode == "consent" and not self._consent.search(request.cookies)

    def has_history(self, site: str, request: Request) -> bool:
        return bool(request.cookie and self._views(site, self.keys.of_cookie(request.cookie)))

    def visits_of(self, site: str, visitor: int | None) -> tuple[list[str], list[list[str]]]:
        """The pages of the current visit, and of the earlier visits. All are oldest first."""
        if not visitor:
            return [], []
        timeout = self._settings.sessions.timeout * SECOND_US
        visits: list[list[str]] = [[]]  # Built backwards, as the views come newest first.
        later = now_us()
        for viewed, page in self._views(site, visitor):
            if viewed > later + timeout:  # It was dated by a clock that was far ahead.
                continue
            if later - viewed > timeout:
                visits.append([])
            visits[-1].append(page)
            later = viewed
        *earlier, current = [visit[::-1] for visit in reversed(visits)]
        return current, earlier

    def _views(self, site: str, visitor: int) -> list[tuple[int, str]]:
        if time.monotonic() >= self._resume_at:
            try:
                return self.store.history(site, visitor)
            except AdaptiveError as error:
                log.error("%s; suggestions use no history for now", error)
                self._resume_at = time.monotonic() + _BACKOFF_SECONDS
        return []
