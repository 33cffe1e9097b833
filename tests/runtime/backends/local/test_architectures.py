"""Whatever way an architecture is scored, it gives what one plain forward pass for each answer gives."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.architectures import ARCHITECTURES, BATCHES, CHAT, LINEAR, LONG_ROPE, TREE, expected, some_jobs
from support.local_models import answer, ask, chat, finish, greedy, placed, tiny, tokens_fed

from auditlang.runtime.backends.local import rows, widening
from auditlang.runtime.backends.local.hf import HfEngine, fitting_chunk
from auditlang.runtime.backends.local.jobs import Scoring, Writing
from auditlang.runtime.backends.local.network import Network
from auditlang.runtime.backends.local.scoring import score
from auditlang.runtime.backends.local.walks import Copied, Packed, Resumed, Stepped, Whole


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scoring_and_writing_match_plain_forward_passes(architecture):
    changes, way = ARCHITECTURES[architecture]
    model = tiny(architecture, vocab_size=256, **changes)
    jobs = some_jobs()
    scores = expected(model, jobs)
    texts = [greedy(model, job.prompt, 3) for job in jobs]

    engine = HfEngine(placed(model), CHAT, chunk_tokens=13)
    assert engine.facts["scoring"] == way
    assert finish(engine.score(jobs)) == scores
    assert finish(engine.write([Writing(job.prompt, 3) for job in jobs])) == texts
    engine.chunk_tokens = 200
    assert finish(engine.score(jobs)) == scores
    if way == TREE and engine.network.has_states:
        engine.tree_reach = 0
        assert finish(engine.score(jobs)) == scores


def test_answers_that_outgrow_the_cache_or_end_early_match_plain_forward_passes(monkeypatch):
    monkeypatch.setattr(rows, "ROOM", 3)
    model, lengths = tiny("llama"), (14, 6, 11)
    prompts = [job.prompt for job in some_jobs()[:3]]
    texts = [greedy(model, prompt, length) for prompt, length in zip(prompts, lengths, strict=True)]

    assert finish(HfEngine(model, chat()).write(list(map(Writing, prompts, lengths)))) == texts


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "qwen3_5_text", "granitemoehybrid", "lfm2"])
def test_a_shared_prefix_is_fed_once_and_each_prompt_once(architecture):
    model = tiny(architecture, vocab_size=256, **ARCHITECTURES[architecture][0])
    prompts = [(*range(10, 70), *[own] * (5 + own % 3)) for own in range(100, 120)]
    jobs = [Scoring(prompt, ((11,), (12, 13), (14, 15))) for prompt in prompts]
    scores, engine = expected(model, jobs), HfEngine(placed(model), CHAT)
    finish(engine.write([Writing(prompts[0], 1)]))
    fed, own = tokens_fed(model), sum(len(prompt) - 60 for prompt in prompts)

    assert finish(engine.score(jobs)) == scores
    assert sum(fed) == 60 + own + 2 * 20
    fed.clear()
    texts = finish(engine.write([Writing(prompt, 3) for prompt in prompts]))
    assert sum(fed) == 60 + own + sum(len(text) - 1 for text in texts)


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "qwen3_5_text", "granitemoehybrid"])
def test_the_batch_is_refilled_and_no_sample_depends_on_it(architecture, monkeypatch):
    monkeypatch.setattr(rows, "ROOM", 3)
    model = tiny(architecture, vocab_size=256, **ARCHITECTURES[architecture][0])
    prompts = [job.prompt for job in some_jobs()[:6]]
    jobs = [Writing(prompts[n % 6], 2 + n * 5 % 13, temperature=0.6, seed=n) for n in range(18)]
    engine = HfEngine(placed(model), CHAT, chunk_tokens=12)
    alone = [finish(engine.write([job]))[0] for job in jobs]
    fed = tokens_fed(model)

    assert finish(engine.write(jobs)) == alone
    assert len(set(alone)) > 12
    # Four rows are kept nearly full.
    assert len(fed) < sum(map(len, alone)) / 3 + 12


def test_samples_on_a_models_own_cache_are_written_in_batches():
    model = tiny("qwen4_text", vocab_size=256, **ARCHITECTURES["qwen4_text"][0])
    jobs = [Writing(some_jobs()[n % 3].prompt, 4 + n, temperature=0.6, seed=n) for n in range(6)]
    engine = HfEngine(placed(model), CHAT, chunk_tokens=12)
    alone = [finish(engine.write([job]))[0] for job in jobs]
    fed = tokens_fed(model)

    assert finish(engine.write(jobs)) == alone
    assert len(fed) < 0.7 * sum(map(len, alone))


def test_a_deep_model_is_probed_on_a_few_layers_and_run_on_all():
    model = tiny(num_hidden_layers=6, vocab_size=256, initializer_range=0.1)
    scores, engine = expected(model, some_jobs()), HfEngine(model, CHAT)
    assert (engine.facts["scoring"], len(engine.network.trimmed)) == (TREE, 5)
    assert finish(engine.score(some_jobs())) == scores


def test_long_prompts_do_not_change_the_rotary_scale_of_short_ones():
    model = tiny("phi3", **LONG_ROPE)
    jobs = some_jobs()
    assert finish(HfEngine(model, chat()).score(jobs)) == expected(model, jobs)


@pytest.mark.parametrize("floor", [20, 38])
def test_attention_that_is_scaled_by_column_is_not_scaled_by_other_prompts(floor):
    changes = ARCHITECTURES["llama4_text"][0] | {"attention_chunk_size": 64, "floor_scale": floor}
    model, jobs = tiny("llama4_text", vocab_size=256, attn_scale=2.0, **changes), some_jobs()
    scores, texts = expected(model, jobs), [greedy(model, job.prompt, 6) for job in jobs]
    engine = HfEngine(model, CHAT)

    assert finish(engine.score(jobs)) == scores
    assert finish(engine.write([Writing(job.prompt, 6) for job in jobs])) == texts


def test_a_hybrid_leaves_alone_one_that_another_thread_runs():
    first, second = (tiny("qwen3_5_text", vocab_size=256, **LINEAR) for _ in range(2))
    jobs = some_jobs()
    scores, engines = expected(first, jobs), [HfEngine(model, CHAT) for model in (first, second)]
    meanwhile = []

    def interrupt(*_):
        hook.remove()
        with ThreadPoolExecutor(1) as thread:
            meanwhile.append(thread.submit(expected, second, jobs).result())
            meanwhile.append(thread.submit(finish, engines[1].score(jobs)).result())

    hook = first.get_input_embeddings().register_forward_hook(interrupt)
    assert finish(engines[0].score(jobs)) == scores
    assert meanwhile[1] == scores
    assert meanwhile[1] == meanwhile[0]


def test_the_probe_alone_catches_a_layer_that_ignores_the_mask(monkeypatch):
    model = tiny()

    def leak(module, arguments, output):
        return output + torch.nn.functional.pad(output, (0, 0, 1, -1))

    model.model.layers[0].mlp.register_forward_hook(leak)
    engine = HfEngine(model, chat())
    assert engine.facts["scoring"] == BATCHES
    assert finish(engine.score(some_jobs())) == expected(model, some_jobs())
    prompt = some_jobs()[0].prompt
    assert finish(engine.write([Writing(prompt, 3)])) == [greedy(model, prompt, 3)]


@pytest.mark.parametrize(
    ("architecture", "changes", "walk"),
    [
        ("llama", {}, Packed),
        ("qwen3_moe", ARCHITECTURES["qwen3_moe"][0], Packed),
        ("qwen3_5_text", ARCHITECTURES["qwen3_5_text"][0], Packed),
        ("mpt", {}, Resumed),
        ("falcon_mamba", {}, Stepped),
        ("recurrent_gemma", ARCHITECTURES["recurrent_gemma"][0], Whole),
    ],
)
def test_rounding_in_half_precision_hides_no_wrong_position_or_lost_state(
    architecture, changes, walk, monkeypatch
):
    monkeypatch.setattr(widening, "_MOST_COPIED", 8000)
    model = tiny(architecture, vocab_size=256, initializer_range=0.1, **changes).bfloat16()
    assert HfEngine(placed(model), CHAT)._walk_for(1) is walk


sequences = st.lists(st.integers(3, 5), min_size=1, max_size=5).map(tuple)
scorings = st.builds(Scoring, sequences, st.lists(sequences, min_size=1, max_size=3).map(tuple), st.just(()))
SMALLEST = tiny(vocab_size=8)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(scorings, min_size=1, max_size=4), st.integers(1, 12))
def test_any_tree_in_any_chunks(jobs, chunk):
    scores = expected(SMALLEST, jobs)
    for kind in (Packed, Resumed, Stepped, Copied, Whole):
        assert finish(score(kind(Network(SMALLEST), chunk), jobs)) == scores


def with_memory_for(model, tokens):
    def check(module, arguments):
        if arguments[0].numel() > tokens:
            raise torch.OutOfMemoryError("out of memory")

    return model.get_input_embeddings().register_forward_pre_hook(check)


def test_running_out_of_memory_halves_the_chunk_and_loses_nothing():
    model = tiny()
    jobs = some_jobs()
    scores, texts = expected(model, jobs), [greedy(model, job.prompt, 2) for job in jobs]
    engine = HfEngine(model, chat(), chunk_tokens=64)
    with with_memory_for(model, 40):
        assert finish(engine.score(jobs)) == scores
        assert engine.chunk_tokens == 32
        assert finish(engine.write([Writing(job.prompt, 2) for job in jobs])) == texts
    with with_memory_for(model, 0):
        (fault,) = answer(engine, [ask("Hello", "Yes")])
    assert fault.kind == "stop"
    assert "out of memory" in fault.message


def test_the_chunk_follows_free_memory():
    config = tiny().config
    config.update({"num_hidden_layers": 32, "hidden_size": 4096, "vocab_size": 128256})
    assert [fitting_chunk(config, 2, int(free * 2**30)) for free in (0, 1, 60)] == [64, 256, 2048]


def test_output_that_is_not_a_number_stops_the_run():
    model = tiny()
    model.model.norm.weight.data.fill_(torch.nan)
    engine = HfEngine(model, chat())
    for request in (ask("Hello", "Yes"), ask("Hello")):
        (fault,) = answer(engine, [request])
        assert (fault.kind, fault.message) == ("stop", "the model's output is not a number")


def test_doge_takes_no_text_past_its_window_and_is_right_within_it():
    model, jobs = tiny("doge", vocab_size=256, keep_window_size=42), some_jobs()
    scores, engine = expected(model, jobs), HfEngine(model, CHAT)

    assert engine.context == 42
    assert finish(engine.score(jobs)) == scores
