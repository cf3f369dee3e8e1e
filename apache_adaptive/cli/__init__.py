"""Thin commands. Each imports its heavy modules only when it is run."""

from . import intake, operation, reporting, studying
from .root import main

__all__ = ["intake", "main", "operation", "reporting", "studying"]
