"""The further tables of a report."""
