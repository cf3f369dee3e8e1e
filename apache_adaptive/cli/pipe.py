"""The command pipe."""

import logging
import signal
import sys
from contextlib import suppress

import click

from ..config import Settings
from ..errors import AdaptiveError
from .privileges import become_owner
from .root import Context, main


@main.command()
@click.pass_obj
def pipe(context: Context) -> None:
    """Record Apache's piped log. The snippets run this; it never stops reading."""
    from ..pipe.buffer import PipeBuffer

    # Old workers still write after Apache has sent these. The end of the pipe is the signal.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    buffer = PipeBuffer(sys.stdin.fileno())

    from ..backend import open_batch_writer
    from ..pipe.consumer import Consumer
    from ..pipe.handler_circuit_breaker import start_breakers
    from ..snapshots.site_manifest import learned_parameters

    logging.basicConfig(format="[%(asctime)s] apache-adaptive: %(message)s", force=True)
    settings = context.live_settings()
    state_dir = context.state_dir or Settings().state_dir
    with suppress(AdaptiveError):
        state_dir = settings.get().state_dir
    become_owner(state_dir)
    buffer.observe(start_breakers(context.live_settings, state_dir))
    Consumer(buffer, settings, state_dir, open_batch_writer, learned_parameters).run()
