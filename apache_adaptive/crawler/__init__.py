"""Fetching the site anonymously, to learn which pages are public and what they say."""
