"""Site search: where results come from, and how they are grouped by topic."""
