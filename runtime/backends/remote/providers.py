"""The providers, by the names that users give them."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from .provider import Provider
from .vendors import anthropic, chinese, clouds, google, openai, servers

PROVIDERS: dict[str, Provider] = {
    "openai": openai.OPENAI,
    "openai-responses": openai.OPENAI_RESPONSES,
    "openai-decisions": openai.OPENAI_DECISIONS,
    "azure": openai.AZURE,
    "anthropic": anthropic.ANTHROPIC,
    "gemini": google.GEMINI,
    "gemini-native": google.GEMINI_NATIVE,
    "vertex": google.VERTEX,
    "deepseek": chinese.DEEPSEEK,
    "dashscope": chinese.DASHSCOPE,
    "zai": chinese.ZAI,
    "moonshot": chinese.MOONSHOT,
    "minimax": chinese.MINIMAX,
    "xai": clouds.XAI,
    "mistral": clouds.MISTRAL,
    "groq": clouds.GROQ,
    "together": clouds.TOGETHER,
    "bedrock": clouds.BEDROCK,
    "openrouter": clouds.OPENROUTER,
    "typesafe": clouds.TYPESAFE,
    "cloudflare": clouds.CLOUDFLARE,
    "compat": servers.COMPAT,
    "systemone": servers.SYSTEMONE,
    "ollama": servers.OLLAMA,
    "vllm-server": servers.VLLM_SERVER,
    "llamacpp": servers.LLAMACPP,
}


def find_provider(name: str, base_url: str | None) -> Provider:
    """At a vendor's own address, `compat` follows that vendor's row: a guess there would misread it."""
    named = PROVIDERS[name]
    if named is servers.COMPAT:
        host = urlsplit(base_url or "").hostname or ""
        for vendor in PROVIDERS.values():
            if vendor.hosts and re.fullmatch(vendor.hosts, host):
                return replace(vendor, key_variable=named.key_variable, revision=vendor.revision + 1)
    return named
