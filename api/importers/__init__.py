"""Readers of answers and item banks that were made elsewhere. `api.imports` is the way in."""
