"""Which tensors differ between two checkpoints.

audit.py         the two public functions
checkpoints.py   a file, folder or Hub id to the files that make up one checkpoint
formats.py       where each tensor lies in a safetensors or GGUF file, and what describes it
manifest.py      the hash of every tensor and setting, which can be saved
comparison.py    two manifests to their differences
"""
