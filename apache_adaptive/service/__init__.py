"""The long-running process that crawls, mines and expires."""
