"""A checkpoint gives the same figures whether or not its float32 weights fit, and limits are seen."""

import subprocess
import sys

import pytest
import torch
import transformers
from support.architectures import LATENT, expected
from support.local_models import chat, finish, greedy, profile, save, tiny, unbatched

from auditlang.runtime.backends.local import hf, mapped
from auditlang.runtime.backends.local.jobs import Scoring, Writing
from auditlang.runtime.backends.local.memory import available_memory
from auditlang.runtime.backends.local.source import pin

HYBRID = {"layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 2}
CHECKPOINTS = {
    "llama": ({"tie_word_embeddings": True, "attention_bias": True}, torch.bfloat16),
    "gemma3_text": ({}, torch.bfloat16),
    "gpt2": ({}, torch.float16),
    "qwen3_moe": ({"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}, torch.bfloat16),
    "qwen3_5_text": (HYBRID | {"linear_num_value_heads": 2}, torch.bfloat16),
    "qwen3": ({}, torch.float32),
}


@pytest.mark.parametrize("architecture", CHECKPOINTS)
def test_figures_are_those_of_float32_in_any_memory(architecture, tmp_path, monkeypatch):
    changes, dtype = CHECKPOINTS[architecture]
    model = tiny(architecture, **changes)
    # As in real checkpoints, small tensors may be more precise than large ones.
    for weight in model.parameters():
        weight.data = weight.data.to(dtype) if weight.ndim > 1 else weight.data + torch.rand_like(weight) / 9
    model.save_pretrained(tmp_path, max_shard_size="1MB")
    chat().tokenizer.save_pretrained(tmp_path)
    plain = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    prompt, paths = tuple(range(20, 32)), ((11,), (12, 13))
    monkeypatch.setattr(mapped, "_LEAST_MAPPED", 1)
    monkeypatch.setattr(mapped, "_BLOCK", 2**19)

    def converted():
        matrices = [one for one in engine.network.layers.parameters() if one.ndim > 1]
        return not any(isinstance(one, mapped.MappedWeight) for one in matrices)

    scores = [pytest.approx([unbatched(plain, prompt, path) for path in paths], abs=1e-4)]
    for fits, large in ((True, False), (True, True), (False, False)):
        monkeypatch.setattr(mapped, "available_memory", lambda fits=fits: 2**40 if fits else 0)
        monkeypatch.setattr(hf, "LARGE_MODEL", 0 if large else 10**9)
        engine = pin(profile(tmp_path, device="cpu", dtype="float32")).load()
        assert engine.facts["scoring"] != "sorted batches"
        assert finish(engine.score([Scoring(prompt, paths)])) == scores
        assert converted() == (fits and not large)
        assert finish(engine.write([Writing(prompt, 3)])) == [greedy(plain, prompt, 3)]
        assert converted() == fits
        assert finish(engine.score([Scoring(prompt, paths)])) == scores


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [("rwkv", {"num_hidden_layers": 4, "rescale_every": 1}), ("youtu", LATENT | {"qk_nope_head_dim": 8})],
)
def test_a_model_may_change_its_weights_as_it_loads_or_first_runs(architecture, changes, tmp_path):
    save(tiny(architecture, **changes), tmp_path)
    plain = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    job = Scoring(tuple(range(20, 32)), ((11,), (12, 13)))

    engine = pin(profile(tmp_path, device="cpu", dtype="float32")).load()
    assert finish(engine.score([job])) == expected(plain, [job])


V2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/memory.max": "9000\n",
    "sys/fs/cgroup/job/memory.current": "5000\n",
    "sys/fs/cgroup/job/memory.stat": "anon 2000\nactive_file 1000\ninactive_file 2000\n",
}
# In a container, the group's own folder is mounted as the root.
V1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "5000\n",
    "sys/fs/cgroup/memory/memory.stat": "active_file 0\ntotal_active_file 1000\ntotal_inactive_file 2000\n",
}


@pytest.mark.parametrize("files", [V2, V1])
def test_a_cgroups_limit_counts_and_its_cached_files_do_not(files, tmp_path):
    assert available_memory(tmp_path) > 2**20
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_memory(tmp_path) == 7000


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce it")
def test_ulimit_counts():
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28));"
        "from auditlang.runtime.backends.local.memory import available_memory; print(available_memory())"
    )
    assert 2**27 < int(subprocess.check_output([sys.executable, "-c", program])) < 2**28
