"""Tiny models of many architectures, and jobs that would show a wrong mask, position or state."""

import random
from types import SimpleNamespace

import pytest

from auditlang.runtime.backends.local.jobs import Scoring

from .local_models import chat, unbatched

TREE, STATES, BATCHES = "prefix tree", "saved states", "sorted batches"
WINDOWED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
MAMBA = {"layer_types": ["mamba", "attention"], "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 8}
LONG_ROPE = {
    "original_max_position_embeddings": 16,
    "rope_parameters": {
        "rope_type": "longrope",
        "rope_theta": 10000.0,
        "short_factor": [1.0] * 4,
        "long_factor": [4.0] * 4,
    },
}
MAMBA2 = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_chunk_size": 8}
JAMBA = {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1, "num_experts_per_tok": 1}
NEMOTRON = {
    "layers_block_type": ["mamba", "mlp", "attention"],
    "num_hidden_layers": 3,
    "mamba_num_heads": 4,
    "mamba_head_dim": 16,
    "n_groups": 2,
    "ssm_state_size": 8,
}
LATENT = {
    "num_key_value_heads": 4,
    "kv_lora_rank": 8,
    "q_lora_rank": 8,
    "v_head_dim": 8,
    "qk_rope_head_dim": 8,
}
KIMI = LATENT | {"layer_types": LINEAR["layer_types"], "mlp_layer_types": ["dense"] * 2, "linear_head_dim": 8}
SHARED_KEYS = {
    "num_hidden_layers": 4,
    "layer_types": WINDOWED["layer_types"] * 2,
    "num_kv_shared_layers": 2,
    "vocab_size_per_layer_input": 256,
    "hidden_size_per_layer_input": 8,
    "global_head_dim": 16,
}
CHUNKED = {
    "attention_chunk_size": 16,
    "no_rope_layers": [1, 0],
    "intermediate_size_mlp": 16,
    "moe_layers": [],
}
ARCHITECTURES = {
    "llama": ({}, TREE),
    "qwen3": ({}, TREE),
    "gemma2": (WINDOWED, TREE),
    "gemma3_text": (WINDOWED, TREE),
    "gemma4_text": (WINDOWED | SHARED_KEYS, TREE),
    "mistral": ({"sliding_window": 16}, TREE),
    "llama4_text": (CHUNKED, TREE),
    "gpt_oss": (WINDOWED | {"num_local_experts": 4, "num_experts_per_tok": 2}, TREE),
    "qwen3_moe": (EXPERTS, TREE),
    "deepseek_v3": (LATENT, TREE),
    "gpt2": ({}, TREE),
    "qwen3_5_text": (LINEAR, TREE),
    "qwen3_next": (LINEAR | EXPERTS, TREE),
    "olmo_hybrid": (LINEAR, TREE),
    "granitemoehybrid": (MAMBA, TREE),
    "nemotron_h": (NEMOTRON, TREE),
    "falcon_h1": (MAMBA2 | {"mamba_d_ssm": 64}, TREE),
    "jamba": (JAMBA, STATES),
    "mamba": ({}, STATES),
    "mamba2": ({"num_heads": 8, "n_groups": 2, "state_size": 8, "chunk_size": 8}, TREE),
    "kimi_linear": (KIMI, STATES),
    "zamba2": ({"layers_block_type": ["mamba", "hybrid"], "n_mamba_heads": 4, "mamba_d_state": 8}, TREE),
    "qwen4_text": (LINEAR | {"indexer_n_heads": 2, "indexer_head_dim": 8}, STATES),
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, TREE),
    "bloom": ({}, STATES),
    "gpt_neo": ({"attention_types": [[["global", "local"], 1]], "num_layers": 2, "window_size": 16}, STATES),
    "recurrent_gemma": ({"block_types": ["recurrent", "attention"], "attention_window_size": 16}, BATCHES),
}
# For a small vocabulary, which is quicker.
CHAT = SimpleNamespace(
    probe=tuple(range(20, 40)),
    plain=False,
    template=chat().template,
    ended=lambda tokens: tokens[-1] in chat().stops,
)


def some_jobs():
    """Prompts on both sides of the windows above, which share a prefix or are one."""
    dice = random.Random(0)
    stem = tuple(dice.choices(range(10, 200), k=30))
    prompts = [
        stem[:shared] + tuple(dice.choices(range(10, 200), k=own)) for shared in (0, 6, 30) for own in (2, 7)
    ]
    return [Scoring(prompt, ((11,), (11, 12), (13, 14, 15, 16))) for prompt in (*prompts, stem[:6], stem[:6])]


def expected(model, jobs):
    return [
        pytest.approx([unbatched(model, job.prompt, path) for path in job.paths], abs=1e-4) for job in jobs
    ]
