"""How large a spec may be. Each limit is far above real use, so that a stranger's spec is safe to check."""

SPEC_BYTES = 4_000_000
DATA_BYTES = 64_000_000
FILES = 500
# Images are counted apart from other files. Vendors take little more than one of this size, or so many.
IMAGES = 10_000
IMAGE_BYTES = 10_000_000
ALL_IMAGE_BYTES = 250_000_000
IMAGE_SIDE = 8_000
PROMPT_IMAGES = 20
TOOLS = 128
TOOL_DEPTH = 60
TABLE_CELLS = 5_000_000
LANGUAGES = 200
# Statements that loops may generate, counted before any `where`.
GENERATED = 5_000_000
ITEMS = 200_000
OPTIONS = 255
TOGETHER = 100
# Options that are asked in every order: 720 prompts.
PERMUTED = 6
FRAMINGS = 200
FIXED_TURNS = 2_000
FOLLOW_UPS = 100
LEVELS = 1_000
PROMPTS = 2_000_000
CALLS = 20_000_000
# Characters of wording, in the spec's items and again in its prompts.
WORDING = 100_000_000
PROMPT_WORDING = 500_000_000
MEASURES = 2_000
COMPARISONS = 10_000
# Of one regression.
COEFFICIENTS = 200
# Parts of one measure, and of all signals, after those that they name are written out.
FORMULA = 400
SIGNAL_PARTS = 100_000
# RE2's instructions, in all patterns together.
PATTERN_STEPS = 200_000
# Characters in the word lists of `terms`.
TERMS = 30_000
# Items summed over all selectors, and over the parts of all measures.
SELECTED = 10_000_000
MEASURED = 2_000_000
# Rules over all marks.
MARK_RULES = 100
