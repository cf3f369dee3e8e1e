"""What a stranger sees: the crawl, public or not, titles, snippets and the text index."""
