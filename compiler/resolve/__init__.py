"""Check each declaration, and build the Audit."""
