"""The lab's functions. Each module imports its own libraries only when it is called."""

from .weights import compare_weights, weight_manifest

__all__ = ["compare_weights", "weight_manifest"]
