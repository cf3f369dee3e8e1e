"""Search results grouped by topic. docs/grouping.md describes the methods."""

from .groups import Group, Grouping, group_results

__all__ = ["Group", "Grouping", "group_results"]
