"""What a page is called, and what its HTML says."""
