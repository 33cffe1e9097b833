"""Signals in open answers, and raters' codes."""
