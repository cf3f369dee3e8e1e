"""The process that reads Apache's piped log, and writes its events to the store."""
