"""Setting up, checking and demonstrating an installation."""
