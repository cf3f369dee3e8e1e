"""What `status` and `doctor` know of the state of each part."""
