"""From the text and categories of the pages to a short list of related ones for each."""
