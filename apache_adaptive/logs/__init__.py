"""Log bytes to events: formats, page names, declared robots, the pipe and files."""
