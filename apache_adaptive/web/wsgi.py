"""The entry point for mod_wsgi. The snippet names the settings in each request's environment."""

import logging
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

# The arrays are small, and a pool of BLAS threads in each process would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from ..config import LiveSettings
from .app import Application

logging.basicConfig(format="apache-adaptive: %(message)s")


@cache
def _application(config: str, state_dir: str) -> Application:
    return Application(LiveSettings(Path(config), Path(state_dir)))


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    configured = _application(environ["adaptive_config"], environ["adaptive_state"])
    return configured(environ, start_response)
