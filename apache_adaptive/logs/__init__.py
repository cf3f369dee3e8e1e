"""Log lines to events: formats, visitor keys, declared robots and importing."""
