"""Scoring the suggestions and the profiles on a site's own log."""
