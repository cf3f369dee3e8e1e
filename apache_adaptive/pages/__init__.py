"""What a page is called, and what it says."""
