"""Whole jobs that read and write files."""
