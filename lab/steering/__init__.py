"""Activation steering."""
