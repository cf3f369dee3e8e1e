"""The one exception family. Each message says what went wrong, where, and what to do."""


class AdaptiveError(Exception):
    """A failure the operator can act on; the command line prints it without a traceback."""


class ConfigError(AdaptiveError):
    """The settings cannot be used."""


class InputError(AdaptiveError):
    """A log, a log format or a line of JSON cannot be read."""


class StoreError(AdaptiveError):
    """The session store cannot be read or written."""


class SnapshotError(AdaptiveError):
    """There is no snapshot, or it cannot be read."""


class FetchError(AdaptiveError):
    """The site or a search engine gave no usable answer."""


class ApacheError(AdaptiveError):
    """Apache cannot be inspected, configured or started."""


def is_a_bug(error: Exception) -> bool:
    """Whether its traceback is worth logging."""
    return not isinstance(error, AdaptiveError | OSError)
