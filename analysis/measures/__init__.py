"""Score calls, average them up to units, and decide gates."""
