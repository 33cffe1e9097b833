"""Gemini, through its copy of Chat Completions and through generateContent."""

from dataclasses import replace

from ..provider import NEVER_THINKS, TO_HIGH, Json, Provider, chat_api, samples_only_at

# These take a temperature and a top_p, and ignore both.
IGNORES_SAMPLING = r"(models/)?gemini-(3\.[5-9]|[4-9]|helium)"
AT_DEFAULTS = samples_only_at(1, 0.95)


def _thinking(**config: object) -> Json:
    return {"generationConfig": {"thinkingConfig": config}}


GEMINI = chat_api(
    "https://generativelanguage.googleapis.com/v1beta/openai",
    "GEMINI_API_KEY",
    prices="google",
    spent='prepayment credits are depleted|"quotaId":\\s*"[^"]*PerDay',
    thinks=True,
    temperatures=(0, 2),
    models=(
        ("gemini-4-(hydrogen|neon)", AT_DEFAULTS | {"efforts": (*TO_HIGH, "xhigh")}),
        ("gemini-helium", AT_DEFAULTS),
        (IGNORES_SAMPLING, AT_DEFAULTS | {"efforts": TO_HIGH}),
        (r"gemini-(2\.5-pro|3)", {"efforts": TO_HIGH}),
        ("gemma-3", {"takes_system": False}),
    ),
)

# Gemini 2.5 takes a number of tokens in place of a level.
_BUDGETS: Json = {
    "thinking_room": 24_576,
    "thinking_on": {
        effort: _thinking(thinkingBudget=tokens)
        for effort, tokens in zip(TO_HIGH, (1024, 8192, 24_576), strict=True)
    },
}
GEMINI_NATIVE: Provider = replace(
    GEMINI,
    wire="generate-content",
    path="/models/{model}:generateContent",
    base_url="https://generativelanguage.googleapis.com/v1beta",
    key_header="x-goog-api-key",
    thinking_off=_thinking(thinkingBudget=0),
    thinking_on={level: _thinking(thinkingLevel=level.upper()) for level in ("minimal", *TO_HIGH, "xhigh")},
    models=(
        (r"gemini-2\.5-flash", _BUDGETS | {"efforts": ("none", *TO_HIGH)}),
        (r"gemini-2\.5-pro", _BUDGETS | {"efforts": TO_HIGH}),
        (r"gemini-2\.0", NEVER_THINKS),
        *GEMINI.models,
    ),
)
VERTEX = replace(
    GEMINI_NATIVE,
    base_url="https://aiplatform.googleapis.com/v1",
    path="/publishers/google/models/{model}:generateContent",
    key_variable="GOOGLE_API_KEY",
    top_logprobs=5,
    # Here 3.5 Flash still follows a temperature.
    models=((r"gemini-3\.5-flash", {"efforts": TO_HIGH}), *GEMINI_NATIVE.models),
)
