"""The language server. Only `server` and `positions` know the protocol; the rest work on text and spans."""
