"""Send requests, store the replies, and read them into one table of calls."""
