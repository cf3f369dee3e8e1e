"""Whether the pipe consumer is recording views, and the handler is answering."""

import time
from collections.abc import Iterator, Sequence

from ..config import Settings
from ..errors import ConfigError
from ..logs.visitor_keys import VisitorKeys, secret_file_of
from ..pipe.status import SECRET_FINGERPRINT, PipeStatus, handlers_down
from ..system.processes import is_stopped
from ..units import DAY


def pipe_problems(settings: Settings, statuses: Sequence[PipeStatus]) -> Iterator[str]:
    running = [status for status in statuses if status.running]
    # A state folder that is only used to study a log has never had a consumer.
    is_live = (settings.state_dir / "pipe").exists() or settings.state_dir == Settings().state_dir
    if is_live and not running:
        yield (
            "no pipe consumer is running, so views are not recorded; switch it on with "
            "`apache-adaptive setup`, or if it is on, see Apache's error log"
        )
    if any(is_stopped(status.pid) for status in running):
        yield (
            "the pipe consumer has been stopped by a signal, and Apache hangs once the pipe is "
            "full; the service resumes it, or reload Apache"
        )
    if secrets := {status.secret for status in running if status.secret}:
        yield from _secret_problems(settings, secrets)
    for part in handlers_down(settings.state_dir):
        yield (
            f"the handler for {part} has hung, so Apache refuses its requests until it answers "
            "again; if this lasts, see Apache's error log and reload Apache"
        )
    for problem in {status.problem for status in running if status.problem}:
        yield f"the pipe cannot store views: {problem}"


def pipe_warnings(settings: Settings, statuses: Sequence[PipeStatus]) -> Iterator[str]:
    recent = [status for status in statuses if (status.last_drop or 0) > time.time() - DAY]
    if dropped := sum(status.dropped for status in recent):
        remedy = "importing Apache's own log fills the gap"
        if settings.cookie.mode == "consent":
            remedy += " only if that log has the adaptive_id cookie"
        yield f"the pipe dropped {dropped:,} log lines; {remedy}"
    yield from {status.hint for status in statuses if status.running and status.hint}


def _secret_problems(settings: Settings, in_use: set[str]) -> Iterator[str]:
    file = secret_file_of(settings)
    try:
        if not file.exists() or in_use != {VisitorKeys(settings).token(SECRET_FINGERPRINT)}:
            yield (
                f"{file} has changed under the pipe consumer, so visitors are not recognised; put "
                "the old secret back, or to start afresh run `apache-adaptive setup`"
            )
    except ConfigError as error:
        yield str(error)
