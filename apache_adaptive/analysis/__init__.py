"""What each page is, judged against the rest of its site."""
