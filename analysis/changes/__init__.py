"""Compare a run with another run, or with its registration."""
