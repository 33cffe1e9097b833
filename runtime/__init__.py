"""Requests to Replies to Answers, and the run file that keeps them."""
