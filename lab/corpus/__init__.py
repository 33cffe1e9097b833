"""Count a spec's signals over a corpus, with the meaning that they have in answers.

audit.py       the options, the steps in order, and the result
files.py       paths and Hub data sets to files, and files to parts: the unit of work, sampling and intervals
documents.py   the documents of a part
prefilter.py   rules out most documents without folding them
counting.py    one part's counts and snippets
workers.py     every core, or a Ray cluster
rates.py       rates, ratios and odds ratios with their intervals
"""
