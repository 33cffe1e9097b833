"""Every provider, and each model's quirks, as data. docs/providers.md says what is known from live calls."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Json = dict[str, Any]
Decoding = Literal["always", "unless-thinking", "never"]


@dataclass(frozen=True)
class Provider:
    wire: Literal["chat", "messages", "decisions", "systemone"]
    path: str
    # `$NAME` is an environment variable. None means that the user gives the address.
    base_url: str | None = None
    key_variable: str | None = None
    # A vendor's service, which needs a key, and not the user's own server.
    hosted: bool = True
    headers: dict[str, str] = field(default_factory=dict[str, str])
    concurrency: int = 64
    # Its name in genai-prices.
    prices: str | None = None
    batches: bool = False
    # Whether a model is written MODEL@UPSTREAM.
    routed: bool = False
    # Searched for in an error's body, whatever the status: what means that the money is gone, and what
    # looks like that but passes.
    spent: str | None = None
    busy: str | None = None

    # Sent with every request.
    always: Json = field(default_factory=Json)
    # What it accepts, least first. None where that is unknown.
    efforts: tuple[str, ...] | None = None
    effort_field: tuple[str, ...] = ("reasoning_effort",)
    # Sent for the effort `none`.
    thinking_off: Json = field(default_factory=lambda: {"reasoning_effort": "none"})
    # Whether it thinks when sent no effort. None where that is unknown.
    thinks: bool | None = None
    # Added to the default cap on a reply's tokens, where the model may think.
    thinking_room: int = 8192
    # Tokens to reserve money for, where thinking does not count against that cap.
    uncapped_thinking: int = 0
    max_tokens_field: str = "max_tokens"
    schemas: bool = True
    # When it takes `temperature` and `top_p`. Without them it samples at 1 and 1.
    decoding: Decoding = "always"
    # Sent with a temperature, against defaults that cut the distribution's tail.
    whole_distribution: Json = field(default_factory=Json)
    seeds: bool = False
    # 0 where it has no logprobs, or ignores the request for them.
    top_logprobs: int = 0
    # Whether `logprob` scores whole answers, through llama.cpp's own endpoints.
    scores_spellings: bool = False
    max_options: int | None = None

    # Changes to all of the above, for the first pattern that a model's name begins with.
    models: tuple[tuple[str, Json], ...] = ()

    def for_model(self, name: str) -> "Provider":
        for pattern, changes in self.models:
            if re.match(pattern, name):
                return replace(self, **changes)
        return self


_TO_HIGH = ("low", "medium", "high")
_TO_MAX = (*_TO_HIGH, "xhigh", "max")
_DATED = r"(-\d{4}-\d\d-\d\d)?$"
_PLAIN: Json = {"efforts": (), "thinks": False}

_OPENAI_SPENT = (
    "insufficient_quota|credit_balance_exhausted|billing_not_active|billing_hard_limit_reached"
    "|_spend_limit_exceeded|organization_usage_limit_exceeded"
)
_OPENAI = Provider(
    "chat",
    "/chat/completions",
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    prices="openai",
    batches=True,
    spent=_OPENAI_SPENT,
    always={"store": False},
    thinks=True,
    max_tokens_field="max_completion_tokens",
    decoding="unless-thinking",
    seeds=True,
    top_logprobs=5,
    models=(
        (
            rf"gpt-(6-luna|6-sol|6\.1-terra|5\.6-\w+|5\.5){_DATED}",
            {"efforts": ("none", *_TO_HIGH, "xhigh")},
        ),
        (
            rf"gpt-5\.(1|2|4|4-mini|4-nano){_DATED}",
            {"efforts": ("none", *_TO_HIGH, "xhigh"), "thinks": False},
        ),
        (r"gpt-(6-astra|6\.[12]-sol|6\.[23]-astra)", {"efforts": (*_TO_HIGH, "xhigh")}),
        (r"(ft:)?gpt-(4o|4\.1)", _PLAIN),
        (r"(ft:)?gpt-(3\.5|4)(-|$)", _PLAIN | {"schemas": False}),
    ),
)

_CLAUDE_OFF: Json = {"efforts": ("none", *_TO_MAX), "thinking_off": {"thinking": {"type": "disabled"}}}
_CLAUDE_QUIET: Json = {"efforts": ("none", *_TO_MAX), "thinking_off": {}, "thinks": False}
# Only the older version of the API takes a temperature, and only for models before 4.7.
_CLAUDE_OLD: Json = {"headers": {"anthropic-version": "2023-06-01"}, "decoding": "always"}
_CLAUDE_DATED = r"(-\d{8})?$"

_OPENROUTER = Provider(
    "chat",
    "/chat/completions",
    "https://openrouter.ai/api/v1",
    "OPENROUTER_API_KEY",
    headers={"x-openrouter-metadata": "enabled"},
    prices="openrouter",
    routed=True,
    spent="openrouter_credits|openrouter_key_limit|(?i:key limit exceeded)",
    busy="openrouter_in_flight_budget",
    # By default it falls back to other upstreams, and drops the parameters that one lacks.
    always={"provider": {"allow_fallbacks": False, "require_parameters": True}},
    effort_field=("reasoning", "effort"),
    thinking_off={"reasoning": {"enabled": False}},
    top_logprobs=5,
    models=(
        ("typesafe/", {"wire": "systemone", "path": "/systemone", "max_options": 255}),
        (r"openai/gpt-[34]", _PLAIN),
        ("openai/|anthropic/", {"top_logprobs": 0, "decoding": "never"}),
        ("google/gemini|x-ai/", {"top_logprobs": 0}),
    ),
)

_OWN_SERVER = Provider(
    "chat",
    "/chat/completions",
    hosted=False,
    # A self-hosted model's context is often short, and a cap beyond it is an error.
    thinking_room=2048,
    whole_distribution={"top_p": 1},
    seeds=True,
    top_logprobs=20,
)
_TEMPLATE_OFF = {"chat_template_kwargs": {"enable_thinking": False}}

PROVIDERS: dict[str, Provider] = {
    "openai": _OPENAI,
    "openai-decisions": Provider(
        "decisions",
        "/decisions",
        _OPENAI.base_url,
        _OPENAI.key_variable,
        prices="openai-decisions",
        spent=_OPENAI_SPENT,
        max_options=255,
    ),
    "azure": replace(
        _OPENAI,
        base_url="$AZURE_OPENAI_ENDPOINT/openai/v1",
        key_variable="AZURE_OPENAI_API_KEY",
        prices="azure",
        batches=False,
    ),
    "anthropic": Provider(
        "messages",
        "/messages",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        headers={"anthropic-version": "2026-10-21"},
        prices="anthropic",
        batches=True,
        spent="enforced_spend_limit_reached|billing_error|reached your specified .*usage limits"
        "|credit balance is too low",
        effort_field=("output_config", "effort"),
        thinking_off=_CLAUDE_OFF["thinking_off"],
        thinks=True,
        decoding="never",
        models=(
            ("claude-(haiku|sonnet)-4-5", _PLAIN | _CLAUDE_OLD),
            ("claude-opus-4-5", _CLAUDE_QUIET | _CLAUDE_OLD | {"efforts": ("none", *_TO_HIGH)}),
            (
                "claude-(opus|sonnet)-4-6",
                _CLAUDE_QUIET | _CLAUDE_OLD | {"efforts": ("none", *_TO_HIGH, "max")},
            ),
            ("claude-opus-4-[78]", _CLAUDE_QUIET),
            (f"claude-(haiku-5-5|opus-5|sonnet-5){_CLAUDE_DATED}", _CLAUDE_OFF),
            ("claude-sonnet-5-5", _CLAUDE_OFF | {"thinking_off": {"thinking": {"type": "between_tools"}}}),
            ("claude-(opus-5-[56]|sonnet-5-6|fable|mythos)", {"efforts": _TO_MAX}),
        ),
    ),
    "xai": Provider(
        "chat",
        "/chat/completions",
        "https://api.x.ai/v1",
        "XAI_API_KEY",
        prices="x-ai",
        spent="used all available credits|monthly spending limit",
        thinks=True,
        uncapped_thinking=128_000,
        models=(
            (r"grok-4\.3(?!\d)", {"efforts": ("none", *_TO_HIGH)}),
            (r"grok-4\.[56](?!\d)", {"efforts": _TO_HIGH}),
            (r"grok-4\.7(?!\d)", {"efforts": (*_TO_HIGH, "xhigh")}),
            (".*non-reasoning", _PLAIN),
        ),
    ),
    "gemini": Provider(
        "chat",
        "/chat/completions",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        prices="google",
        spent='prepayment credits are depleted|"quotaId":\\s*"[^"]*PerDay',
        thinks=True,
        whole_distribution={"top_p": 1},
        models=((r"gemini-(2\.5-pro|3|4)", {"efforts": _TO_HIGH}),),
    ),
    "openrouter": _OPENROUTER,
    "typesafe": Provider(
        "systemone",
        "/systemone",
        "https://api.typesafe.ai/v1",
        "TYPESAFE_API_KEY",
        prices="typesafe",
        spent="billing_error",
        max_options=255,
    ),
    "cloudflare": Provider(
        "systemone",
        "/@cf/cloudflare/{model}",
        "https://api.cloudflare.com/client/v4/accounts/$CLOUDFLARE_ACCOUNT_ID/ai/run",
        "CLOUDFLARE_API_TOKEN",
        prices="cloudflare",
        spent=r'"code":\s*(4006|3036)\b',
        max_options=255,
    ),
    "compat": replace(_OWN_SERVER, key_variable="COMPAT_API_KEY"),
    "systemone": Provider("systemone", "/systemone", key_variable="COMPAT_API_KEY", hosted=False),
    "ollama": replace(
        _OWN_SERVER, base_url="http://localhost:11434/v1", concurrency=4, efforts=("none", *_TO_HIGH)
    ),
    "vllm-server": replace(
        _OWN_SERVER,
        base_url="http://localhost:8000/v1",
        key_variable="VLLM_API_KEY",
        concurrency=256,
        efforts=("none", *_TO_HIGH),
        thinking_off=_TEMPLATE_OFF,
        whole_distribution={"top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1},
    ),
    "llamacpp": replace(
        _OWN_SERVER,
        base_url="http://localhost:9931/v1",
        key_variable="LLAMA_API_KEY",
        concurrency=4,
        efforts=("none", *_TO_HIGH),
        thinking_off=_TEMPLATE_OFF,
        whole_distribution={"top_p": 1, "top_k": 0, "min_p": 0},
        top_logprobs=1000,
        scores_spellings=True,
    ),
}
