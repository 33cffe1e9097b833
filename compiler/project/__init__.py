"""Read a spec's files and tables."""
