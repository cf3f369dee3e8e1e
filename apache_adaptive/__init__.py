"""Personal link pages and grouped site search for Apache httpd, learned from its log."""

__version__ = "0.1.0"
