"""Count a spec's signals over a corpus."""
