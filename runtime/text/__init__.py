"""Search a text for signals, and mark their matches."""
