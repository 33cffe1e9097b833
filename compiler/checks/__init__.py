"""Warnings about a design that compiles and would still mislead."""
