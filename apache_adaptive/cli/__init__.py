"""Thin commands. Each imports its heavy modules only when it is run."""

from . import farm, installing, intake, operation, reporting, searching, studying
from .root import main

__all__ = [
    "farm",
    "installing",
    "intake",
    "main",
    "operation",
    "reporting",
    "searching",
    "studying",
]
