"""The plain sentences that open a report."""
