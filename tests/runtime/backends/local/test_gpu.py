"""What only a CUDA device can show. The other tests here use one too, where there is one."""

import json
import math
import subprocess

import pytest
import torch
from support.architectures import ARCHITECTURES, CHAT, some_jobs
from support.local_models import ask, finish, profile, run, save, tiny, unbatched
from support.runs import AUDIT

from auditlang.runtime.backends.local import connect
from auditlang.runtime.backends.local.hf import HfEngine
from auditlang.runtime.backends.local.jobs import Scoring, Writing

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def mean_error(found, exact):
    return (torch.tensor(found) - torch.tensor(exact)).abs().mean().item()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_bfloat16_is_as_near_to_float32_as_its_plain_forward_passes_are(architecture):
    changes, way = ARCHITECTURES[architecture]
    model, jobs = tiny(architecture, vocab_size=256, initializer_range=0.15, **changes), some_jobs()

    def plainly(model):
        return [[unbatched(model, job.prompt, path) for path in job.paths] for job in jobs]

    exact = plainly(model.bfloat16().float())
    engine = HfEngine(model.to("cuda", torch.bfloat16), CHAT)

    assert engine.facts["scoring"] == way
    assert mean_error(finish(engine.score(jobs)), exact) < 2 * mean_error(plainly(model), exact) + 0.01
    assert all(finish(engine.write([Writing(job.prompt, 3, temperature=1, seed=1) for job in jobs])))


def test_really_running_out_of_memory_loses_nothing():
    model = tiny(intermediate_size=2**16, vocab_size=256, initializer_range=0.02).cuda()
    jobs = [Scoring((own, *range(10, 110)), ((11,), (12, 13))) for own in range(120, 180)]
    engine = HfEngine(model, CHAT, chunk_tokens=4096)
    roomy = finish(engine.score(jobs))
    torch.cuda.empty_cache()
    share = (torch.cuda.memory_reserved() + 2**29) / torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction(share)
    try:
        assert mean_error(finish(engine.score(jobs)), roomy) < 1e-4
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert engine.chunk_tokens < 1024


@pytest.mark.parametrize("architecture", ["llama", "qwen3_5_text"])
def test_a_model_that_is_partly_on_the_cpu_gives_the_same(architecture, tmp_path):
    save(tiny(architecture, tie_word_embeddings=False, **ARCHITECTURES[architecture][0]), tmp_path)
    parts = ("model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.norm", "lm_head")
    split = dict.fromkeys(parts, 0) | {"model.layers.1": "cpu"}
    requests = [ask("Is ice cold?", "Yes", "不是"), ask("Is ice hot?", "Yes"), ask("Why?", max_tokens=5)]
    plain, spread = (
        run(connect(profile(tmp_path, **settings)), requests)
        for settings in ({"device": "cpu"}, {"device_map": split})
    )

    assert spread[2].text == plain[2].text
    for one, other in zip(plain[:2], spread[:2], strict=True):
        assert math.log(one.probabilities["Yes"] / other.probabilities["Yes"]) == pytest.approx(0, abs=1e-3)


def test_closing_gives_the_memory_back(tmp_path):
    save(tiny(hidden_size=1024), tmp_path)
    run(connect(profile(tmp_path)), [ask("Hello", "Yes")])
    before = torch.cuda.memory_allocated()
    run(backend := connect(profile(tmp_path)), [ask("Hello", "Yes"), ask("Hello", max_tokens=3)])

    assert backend.target.identity["dtype"] == "float32"
    assert torch.cuda.memory_allocated() - before < 2**26


def test_the_command_uses_the_gpu_at_the_checkpoints_precision(tmp_path):
    save(tiny(max_position_embeddings=2048).bfloat16(), tmp_path / "model")
    subprocess.run([AUDIT, "exec", "quickstart", "-m", "hf:model", "-o", "a.run"], check=False)
    report = subprocess.check_output([AUDIT, "report", "a.run", "--json"], text=True)

    assert json.dumps(torch.cuda.get_device_name()) in report
    assert '"bfloat16"' in report
