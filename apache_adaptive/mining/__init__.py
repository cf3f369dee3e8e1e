"""One mining run: from the store's events to a new usage snapshot."""
