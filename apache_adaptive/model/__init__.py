"""Session similarity, profiles, ranking, and the snapshot that holds them."""
