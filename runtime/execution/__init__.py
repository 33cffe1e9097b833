"""Send requests, with retries, pacing and a budget."""
