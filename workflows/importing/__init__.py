"""Readers of answers and item banks that were made elsewhere. `imports` is the way in."""
