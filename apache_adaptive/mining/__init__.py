"""When and how a snapshot is built; offline evaluation."""
