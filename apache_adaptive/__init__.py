"""Personal link pages and grouped site search for Apache httpd, learned from its log."""

__version__ = "0.1.0"


# The crawler's user agent, and its name in robots.txt.
OWN_AGENT = "apache-adaptive"
