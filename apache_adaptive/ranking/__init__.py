"""From sessions and the site's links to a ranked list of suggestions."""
