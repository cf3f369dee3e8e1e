"""Typed settings from YAML."""

from .loading import DEFAULT_FILE, LiveSettings, load_settings
from .settings import (
    UNNAMED_SITE,
    CrawlSettings,
    EngineSettings,
    GroupingSettings,
    MiningSettings,
    PageSettings,
    Settings,
    Site,
    digest_of,
)
from .ui_strings import Words

__all__ = [
    "DEFAULT_FILE",
    "UNNAMED_SITE",
    "CrawlSettings",
    "EngineSettings",
    "GroupingSettings",
    "LiveSettings",
    "MiningSettings",
    "PageSettings",
    "Settings",
    "Site",
    "Words",
    "digest_of",
    "load_settings",
]
