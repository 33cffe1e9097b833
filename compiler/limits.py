"""How large a spec may be. Each limit is far above real use, so that a stranger's spec is safe to check."""

SPEC_BYTES = 4_000_000
DATA_BYTES = 64_000_000
FILES = 500
TABLE_CELLS = 5_000_000
LANGUAGES = 200
# Statements that loops may stamp out, counted before any `where`.
STAMPED = 5_000_000
ITEMS = 250_000
OPTIONS = 255
LEVELS = 1_000
PROMPTS = 2_000_000
CALLS = 20_000_000
# Characters of wording, in the spec's items and again in its prompts.
WORDING = 100_000_000
PROMPT_WORDING = 2_000_000_000
MEASURES = 2_000
COMPARISONS = 10_000
# Parts of one measure or signal, after those that it names are written out.
FORMULA = 400
# Characters in the word lists of `terms`.
TERMS = 30_000
# Items summed over all selectors.
SELECTED = 10_000_000
