"""Start a new project."""
