"""Thin commands. Each imports its heavy modules only when it is run."""

from . import intake, operation, studying
from .root import main

__all__ = ["intake", "main", "operation", "studying"]
