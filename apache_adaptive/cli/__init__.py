"""A module for each command. It imports what it needs only when it runs, to start quickly."""

from . import (
    copy_store,
    demo,
    doctor,
    evaluate,
    explain,
    forget,
    import_logs,
    mine,
    pipe,
    profiles,
    recommend,
    report,
    search,
    sessions,
    setup,
    status,
)
from .root import main

__all__ = [
    "copy_store",
    "demo",
    "doctor",
    "evaluate",
    "explain",
    "forget",
    "import_logs",
    "main",
    "mine",
    "pipe",
    "profiles",
    "recommend",
    "report",
    "search",
    "sessions",
    "setup",
    "status",
]
