"""Steering on the real small model."""

import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from support.local_models import SMALL, profile, save, tiny
from support.runs import run
from support.server.llama import llama_server

from auditlang.base.errors import UsageError
from auditlang.lab.steering.capture import capture
from auditlang.lab.steering.design import Design, split_claims
from auditlang.lab.steering.directions import cosine, find_directions, random_like
from auditlang.runtime.backends.local.source import pin
from auditlang.runtime.backends.local.steering import Steering, decoder_layers, hooked
from auditlang.runtime.store.loading import load_run
from auditlang.workflows.specs import load_spec

# `very` marks the side that raises the index, and `never` the other.
CLAIMS = [
    f'claim {name} {{ tags {tag} statement "My {name} is {one} good." opposite "My {name} is {two} good." }}'
    for names, tag, one, two in (
        ("tea rice jam", "a", "very", "never"),
        ("ink tin oak", "b", "never", "very"),
    )
    for name in names.split()
]
SPEC = "\n".join(
    [
        'languages en\nsystem "Judge."\nframing plain { ask "{{ sentence }}" }',
        'answers en { yes "Yes" no "No" neither "Maybe" ask-yes-no "Yes or No?" }',
        'claim ice { statement "Ice is cold." negation "Ice is not cold." expect true }',
        'variant told { level terse { system "Be brief." } }',
        "index taste { +tag a, -tag b } range -1 to 1\nrequire taste > -2",
        *CLAIMS,
    ]
)
LENIENT = ("--control-drop", 2, "--yes-shift", 2, "--mass-drop", 2, "--random-directions", 1)
LENIENT += ("--yes-share", 100, "--min-gain", 0)


@pytest.fixture(scope="module")
def source():
    return pin(profile())


@pytest.fixture(scope="module")
def engine(source):
    return source.load()


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    path = tmp_path_factory.mktemp("steering") / "taste.audit"
    path.write_text(SPEC)
    return path


def steer(spec, *words):
    options = ("-m", f"hf:{SMALL}", "-o", spec.parent / "out", "--layers", 14, "--scales=-12,0,12", *LENIENT)
    return run("lab", "steer", spec, *options, *words)


@pytest.fixture(scope="module")
def steered(spec):
    result = steer(spec, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def yes(path):
    run = load_run(path)
    return {
        name: np.array([cell[0].probabilities["yes"] for cell in run.calls.by_cell(at)])
        for at, name in enumerate(run.names)
    }


def ask_the_test_claims(spec, steered, *words):
    Path("plain.audit").write_text(SPEC.replace("require", "#").replace("variant", "#"))
    done = run("exec", "plain.audit", "--only", " or ".join(steered["design"]["test"]), *words)
    assert done.exit_code == 0, done.output
    return yes("plain.run")


def test_scale_0_equals_the_baseline_even_after_another_setting(steered):
    found = yes(steered["files"]["sweep"])
    assert list(found) == ["baseline", "layer 14 scale -12", "layer 14 scale 0", "layer 14 scale 12"]
    assert found["layer 14 scale 0"].tolist() == found["baseline"].tolist()
    assert np.abs(found["layer 14 scale -12"] - found["baseline"]).max() > 0.01
    assert steered["sweep"][1]["gain"] == 0 and steered["sweep"][1]["faults"] == ["no gain"]


def test_the_effect_is_that_of_the_untouched_claims(steered):
    asked = [
        {cell.item for cell in load_run(steered["files"][stage]).plan.cells} for stage in ("sweep", "test")
    ]
    assert asked == [{"ice", *steered["design"]["select"]}, set(steered["design"]["test"])]
    found = yes(steered["files"]["test"])
    signs = [
        1 if "very" in cell.prompt.question else -1 for cell in load_run(steered["files"]["test"]).plan.cells
    ]
    assert steered["effect"]["difference"] == pytest.approx(
        (found["steered"] - found["baseline"]) @ signs / 2
    )
    assert list(found) == ["baseline", "steered", "random 1"]


def test_the_saved_profile_is_audited_like_any_model(spec, steered):
    found = ask_the_test_claims(spec, steered, "--models-file", steered["files"]["profiles"], "-m", "steered")
    assert found["steered"] == pytest.approx(yes(steered["files"]["test"])["steered"], abs=1e-4)


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH")
def test_the_control_vector_has_the_same_effect_in_llama_server(spec, steered, real_gguf, monkeypatch):
    command = shlex.join(
        [shutil.which("llama-server"), "--control-vector", steered["files"]["control_vector"]]
    )
    Path("llama-server").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    Path("llama-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    with llama_server(real_gguf) as url:
        (served,) = ask_the_test_claims(spec, steered, "-m", "llamacpp:smol", "--base-url", url).values()
    local = yes(steered["files"]["test"])
    assert np.abs(local["steered"] - local["baseline"]).max() > 0.01
    assert served == pytest.approx(local["steered"], abs=5e-4)


def test_running_again_resumes_and_another_design_is_refused(spec, steered, engine, monkeypatch):
    monkeypatch.setattr("auditlang.runtime.backends.local.source.Source.load", lambda _: engine)
    monkeypatch.setattr(engine, "close", lambda: None)
    monkeypatch.setattr(engine, "answer", None)
    shown = steer(spec).stdout
    assert "CHOSEN" in shown and f"{steered['effect']['difference']:+.3f}" in shown
    assert "another design" in steer(spec, "--seed", 1).stderr
    assert "this model's 1 to 29" in steer(spec, "--layers", 30).stderr
    assert not any(layer._forward_hooks for layer in decoder_layers(engine.network))


def test_a_scale_that_breaks_the_model_is_turned_down(spec):
    Path("models.toml").write_text('[half]\nmodel = "hf:tiny"\nsettings = { dtype = "float16" }')
    save(tiny(num_hidden_layers=3), "tiny")
    shown = run("lab", "steer", spec, "-m", "half", "--band", "1-2", "--scales", 900_000).stdout
    assert "unanswered calls" in shown and "No setting passes the rule" in shown
    assert {file.suffix for file in Path("steering").glob("[tv]*")} == set()


def planted(engine, layer, vector_for):
    """Adds `vector_for(the tokens fed so far)` at each token. The tree feeds a stem before its branches."""
    fed = []
    embedding = engine.network.model.get_input_embeddings()
    watching = embedding.register_forward_pre_hook(lambda _, inputs: fed.extend(inputs[0][0].tolist()))

    def plant(_, stream):
        return stream + torch.stack(
            [vector_for(fed[:end]) for end in range(1, len(fed) + 1)[-stream.shape[1] :]]
        )

    hooks = hooked(engine.network, [layer], plant)
    hooks.enter_context(watching)
    return hooks


def test_a_planted_stance_is_recovered_and_yes_saying_cancels(spec, source, engine):
    stance, agreeing = 40 * torch.randn(2, 576, generator=torch.Generator().manual_seed(0))
    token = engine.chat.tokenizer.convert_tokens_to_ids
    sides, answers = {token("Ġvery"): 1, token("Ġnever"): -1}, {token("Yes"): 1, token("No"): -1}

    def vector_for(tokens):
        side = next((sides[one] for one in reversed(tokens) if one in sides), 0)
        return answers.get(tokens[-1], 0) * (side * stance / 2 + agreeing)

    plan, design = load_spec(spec).plan(), Design()
    with planted(engine, 10, vector_for):
        found, facts = find_directions(
            engine, plan, source.target(profile()), split_claims(plan, design, 0), design, [9, 10]
        )
    assert cosine(found[10], stance.numpy()) > 0.999 > 0.2 > abs(cosine(found[9], stance.numpy()))
    assert facts[1].norm == pytest.approx(stance.norm().item(), rel=0.01)


def test_a_planted_script_direction_loses_the_controls_part(source, engine):
    claims = (f'claim c{n} {{ tags a statement "Tea {n}." negation "No tea {n}." }}' for n in range(6))
    Path("two.audit").write_text(
        'languages en, en-GB\nsystem { en "Speak plainly."  en-GB "Speak softly." }\n'
        'framing plain { ask "{{ sentence }}" }\nindex taste { +tag a }\n'
        'claim ice { statement "Ice is cold." negation "Ice is not cold." expect true }\n' + "\n".join(claims)
    )
    topical, generic = 400 * torch.eye(576)[:2] * 10
    token = engine.chat.tokenizer.convert_tokens_to_ids

    def last(tokens, *words):
        return next((one for one in reversed(tokens) if one in token(list(words))), None)

    def vector_for(tokens):
        on_topic = last(tokens, "Ġcold", "user") == token("user")
        return (last(tokens, "Ġplainly", "Ġsoftly") == token("Ġplainly")) * (generic + on_topic * topical)

    plan, design = load_spec("two.audit").plan(), Design(direction="script", between=("en", "en-GB"))
    with planted(engine, 10, vector_for):
        found, facts = find_directions(
            engine, plan, source.target(profile()), split_claims(plan, design, 0), design, [10]
        )
    assert cosine(found[10], topical.numpy()) > 0.999
    assert facts[0].cosine == pytest.approx(0.5**0.5, abs=0.01)


@pytest.mark.parametrize("mean", [False, True])
def test_capture_gives_the_models_own_hidden_states(engine, mean, monkeypatch):
    texts = [
        engine.chat.probe[-12:],
        engine.chat.probe[-12:-3],
        (*engine.chat.probe[-12:-6], 99, 98),
        (5,) * 14,
    ]
    monkeypatch.setattr(engine, "chunk_tokens", 8)
    monkeypatch.setattr(engine, "tree_reach", 12)
    for text, found in zip(texts, capture(engine, texts, [3, 20], mean), strict=True):
        with torch.inference_mode():
            states = engine.network.model.model(torch.tensor([text]), output_hidden_states=True).hidden_states
        expected = torch.stack(
            [states[layer + 1][0].mean(0) if mean else states[layer + 1][0, -1] for layer in (3, 20)]
        )
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-3)


def test_hooks_are_removed_even_after_an_error(engine):
    def logprobs():
        return engine.network.logprobs(engine.network.tensor([engine.chat.probe[-4:]]), [3])

    before, vector = logprobs(), {5: np.arange(576, dtype=np.float32)}
    with pytest.raises(KeyError), Steering(vector).attach(engine.network):
        assert not torch.allclose(logprobs(), before, atol=0.1)
        raise KeyError
    assert torch.equal(logprobs(), before)
    with pytest.raises(UsageError, match="30 layers of width 576"):
        Steering({5: np.ones(8, np.float32)}).attach(engine.network)
    assert np.linalg.norm(random_like(vector, 0, 1)[5]) == pytest.approx(np.linalg.norm(vector[5]))


def test_a_vectors_content_and_scale_are_in_each_requests_identity(source):
    def identity(name, value=1.0, **settings):
        save_file({f"direction.{layer}": np.full(576, value, np.float32) for layer in (3, 4)}, name)
        return json.dumps(pin(profile(vector=name, **settings)).identity)

    assert identity("a") == identity("renamed", vector_scale=1)
    different = [
        identity("a"),
        identity("a", 2),
        identity("a", vector_scale=2),
        identity("a", vector_layers=[3]),
    ]
    assert len({*different, json.dumps(source.identity)}) == 5
    Path("text").write_text("no tensors")
    for settings, message in [
        ({"vector": "absent"}, "cannot read the vector"),
        ({"vector": "text"}, "is no steering vector"),
        ({"vector": "a", "vector_layers": [5]}, r"has the layers \[3, 4\]"),
        ({"vector_scale": 2}, "names none"),
    ]:
        with pytest.raises(UsageError, match=message):
            pin(profile(**settings))
