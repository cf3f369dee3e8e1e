"""What the operator sees: health and audiences."""
