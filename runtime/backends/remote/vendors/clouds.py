"""The other hosted services, most of which serve many makers' models."""

from ..provider import NEVER_THINKS, TO_HIGH, Json, Provider, Quirks, chat_api, samples_only_at
from . import anthropic, chinese, google, openai

GPT_OSS = ("(?i).*gpt-oss", {"efforts": TO_HIGH, "thinks": True})


def _family(prefix: str, shared: Json, models: Quirks) -> Quirks:
    """Another vendor's models, under names that begin with `prefix`."""
    return (*((f"{prefix}(?:{name})", shared | changes) for name, changes in models), (prefix, shared))


XAI = chat_api(
    "https://api.x.ai/v1",
    "XAI_API_KEY",
    prices="x-ai",
    spent="used all available credits|monthly spending limit",
    thinks=True,
    uncapped_thinking=128_000,
    whole_distribution={},
    models=(
        (r"grok-4\.3(?!\d)", {"efforts": ("none", *TO_HIGH)}),
        (r"grok-4\.[56](?!\d)", {"efforts": TO_HIGH}),
        (r"grok-4\.7(?!\d)", {"efforts": (*TO_HIGH, "xhigh")}),
        (".*non-reasoning", NEVER_THINKS),
    ),
)

MISTRAL = chat_api(
    "https://api.mistral.ai/v1",
    "MISTRAL_API_KEY",
    hosts=r"api\.mistral\.ai",
    prices="mistral",
    seed_field="random_seed",
    models=(
        (r"mistral-large-(4|latest)", {"efforts": TO_HIGH, "thinks": True}),
        (r"mistral-(small-(latest|2603)|medium($|-latest|-3|-2604))", {"efforts": ("none", "high")}),
        ("magistral", {"thinks": True}),
    ),
)

GROQ = chat_api(
    "https://api.groq.com/openai/v1",
    "GROQ_API_KEY",
    hosts=r"api\.groq\.com",
    prices="groq",
    max_tokens_field="max_completion_tokens",
    seed_field="seed",
    json_mode=None,
    thinking_room=7168,
    temperatures=(0, 2),
    models=(
        (GPT_OSS[0], GPT_OSS[1] | {"json_mode": "json_schema"}),
        (r"qwen/qwen3\.8", {"efforts": ("none", *TO_HIGH), "thinks": True, "json_mode": "json_schema"}),
        ("qwen/qwen3", {"efforts": ("none",), "thinks": True}),
        (r"llama-3", NEVER_THINKS),
    ),
)

TOGETHER = chat_api(
    "https://api.together.ai/v1",
    "TOGETHER_API_KEY",
    hosts=r"api\.together\.(ai|xyz)",
    prices="together",
    seed_field="seed",
    json_mode=None,
    thinking_off={"reasoning": {"enabled": False}},
    thinking_room=7168,
    whole_distribution={"top_p": 1, "min_p": 0, "repetition_penalty": 1},
    models=(GPT_OSS,),
)

_MANTLE = "https://bedrock-mantle.$AWS_REGION.api.aws"
BEDROCK = chat_api(
    f"{_MANTLE}/v1",
    "AWS_BEARER_TOKEN_BEDROCK",
    prices="aws",
    json_mode=None,
    thinking_room=7168,
    models=(
        GPT_OSS,
        *_family(
            r"openai\.", openai.GPT | openai.RESPONSES | {"base_url": f"{_MANTLE}/openai/v1"}, openai.MODELS
        ),
        *_family(
            r"anthropic\.", anthropic.CLAUDE | {"base_url": f"{_MANTLE}/anthropic/v1"}, anthropic.MODELS
        ),
    ),
)

_NO_LOGPROBS: Json = {"top_logprobs": 0}
_SWITCH: Json = _NO_LOGPROBS | {"efforts": ("none", *TO_HIGH), "thinks": True}
OPENROUTER = chat_api(
    "https://openrouter.ai/api/v1",
    "OPENROUTER_API_KEY",
    revision=2,
    headers={"x-openrouter-metadata": "enabled"},
    prices="openrouter",
    routed=True,
    spent="openrouter_credits|openrouter_key_limit|(?i:key limit exceeded)",
    busy="openrouter_in_flight_budget",
    # By default it falls back to other upstreams, and drops the parameters that one lacks.
    always={"provider": {"allow_fallbacks": False, "require_parameters": True}},
    effort_field=("reasoning", "effort"),
    thinking_off={"reasoning": {"enabled": False}},
    # It passes over an upstream that cannot write as many tokens as the cap, and many stop at 8,192.
    thinking_room=7168,
    top_logprobs=5,
    models=(
        ("typesafe/", {"wire": "systemone", "path": "/systemone", "max_options": 255, "revision": 1}),
        ("openai/gpt-[34]", NEVER_THINKS | {"whole_distribution": {}, "revision": 1}),
        ("openai/gpt-oss", GPT_OSS[1]),
        ("openai/|anthropic/", _NO_LOGPROBS | samples_only_at(1, 1) | {"thinking_room": 8192, "revision": 1}),
        (f"google/{google.IGNORES_SAMPLING}", _NO_LOGPROBS | google.AT_DEFAULTS),
        ("google/gemini|x-ai/", _NO_LOGPROBS),
        ("deepseek/.*@deepseek", _SWITCH | {"while_thinking": chinese.DEEPSEEK.while_thinking}),
        (r"moonshotai/kimi-k2\.[56].*@moonshot", _SWITCH | chinese.KIMI_SWITCH),
        (r"moonshotai/kimi-k(3|2\.7).*@moonshot", _NO_LOGPROBS | chinese.KIMI_THINKING),
    ),
)

TYPESAFE = Provider(
    "systemone",
    "/systemone",
    "https://api.typesafe.ai/v1",
    "TYPESAFE_API_KEY",
    prices="typesafe",
    spent="billing_error",
    max_options=255,
)

CLOUDFLARE = Provider(
    "systemone",
    "/@cf/cloudflare/{model}",
    "https://api.cloudflare.com/client/v4/accounts/$CLOUDFLARE_ACCOUNT_ID/ai/run",
    "CLOUDFLARE_API_TOKEN",
    prices="cloudflare",
    spent=r'"code":\s*(4006|3036)\b',
    max_options=255,
)
