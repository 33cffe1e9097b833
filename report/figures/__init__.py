"""Charts, for the page and for files."""
