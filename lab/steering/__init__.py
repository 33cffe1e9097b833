"""Find a direction in the residual stream, and test whether adding it moves an index.

audit.py        loads the model, runs the experiment and writes its files
design.py       all that is fixed before the model runs: the splits, the sweep and the rule
capture.py      the residual stream at given tokens
directions.py   the stance and script directions, from the spec's own pairs
figures.py      what the rule looks at, and the effect, through the usual analysis
selection.py    the rule
experiment.py   the steps in order
export.py       a vector as safetensors, and for llama.cpp

Adding a vector is a setting of `hf:`, in runtime/backends/local/steering.py.
"""
