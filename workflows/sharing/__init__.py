"""Specs that come from others or go to them: packs, and commits in git repositories."""
