"""From a profile to a running model: identity, settings, and what a user is told when it cannot load."""

import asyncio
import json
import os
import shutil
import subprocess
import sys

import pytest
import safetensors.torch
from support.local_models import SMALL, ask, profile, run, save, tiny
from support.runs import AUDIT

from auditlang.base.errors import UsageError
from auditlang.runtime.backends.local import connect


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save(tiny(), tmp_path_factory.mktemp("original"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "模型")


def identity(*arguments, **settings):
    return connect(profile(*arguments, **settings)).target.identity


def failure(*arguments, **settings):
    with pytest.raises(UsageError) as caught:
        asyncio.run(connect(profile(*arguments, **settings)).start())
    assert "\n" not in caught.value.message
    return str(caught.value)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_connecting_needs_neither_torch_nor_the_network():
    program = f"""
import sys
from auditlang.runtime.backends.local import connect
from auditlang.runtime.backends.profiles import Profile
print(connect(Profile(name="m", provider="hf", model="{SMALL}")).target.identity["revision"])
assert not {{"torch", "transformers", "ray"}} & set(sys.modules)
"""
    revision = identity()["revision"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=offline, text=True).strip() == revision
    )


def test_identity_follows_the_files_and_precision_and_not_the_place(original, folder):
    first = identity(original)
    assert identity(folder) == identity(folder, device="cpu", chunk_tokens=8, dtype="float32") == first
    assert identity(folder, ray="local", replicas=2) == first
    assert identity(folder, dtype="bfloat16") != first
    assert identity(folder, "vllm", dtype="float32") != first

    weights = folder / "model.safetensors"
    before = weights.stat()
    weights.write_bytes(weights.read_bytes()[:-1] + b"\1")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert identity(folder) != first


def test_an_adapter_is_pinned_too(original, tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"r": 8}')
    first = identity(original, "vllm", lora=str(tmp_path))
    assert first != identity(original, "vllm") == identity(original, "vllm", tensor_parallel_size=2)
    (tmp_path / "adapter_model.safetensors").write_bytes(b"other")
    assert identity(original, "vllm", lora=str(tmp_path)) != first


def test_the_checkpoints_own_sampling_settings_are_ignored(original, folder):
    edit(folder / "generation_config.json", do_sample=True, top_k=2, repetition_penalty=9.0, temperature=0.1)
    requests = [ask("Hi", max_tokens=8), ask("Hi", read="sampled", temperature=1.0, max_tokens=8)]
    assert run(connect(profile(folder)), requests) == run(connect(profile(original)), requests)


def test_a_model_that_is_spread_by_a_device_map_gives_the_same(original):
    requests = [ask("Hi", "Yes", "不是")]
    (whole,), (spread,) = (
        run(connect(profile(original, **s)), requests) for s in ({}, {"device_map": "auto"})
    )
    assert spread.probabilities == pytest.approx(whole.probabilities, rel=1e-4)


def test_replies_come_in_steps_while_the_event_loop_runs(original):
    async def main():
        backend = connect(profile(original, chunk_tokens=16))
        await backend.start()
        arrived, seen = [], set()

        async def watch():
            while True:
                seen.add(len(arrived))
                await asyncio.sleep(0)

        watcher = asyncio.create_task(watch())
        async for reply in backend.answer([ask(f"Is {n} even?", "Yes") for n in range(20)]):
            arrived.append(reply)
        watcher.cancel()
        await backend.close()
        return seen

    assert len(asyncio.run(main())) > 5


def test_bad_settings_are_named(original):
    assert "unknown setting `dtyp`" in failure(original, dtyp="float16")
    assert "setting `dtype`" in failure(original, dtype="int8")
    assert "unknown setting `device`" in failure(original, "vllm", device="cpu")
    assert "no revisions" in failure(original, revision="main")
    assert "could not be loaded" in failure(original, device="abacus")


def test_a_model_that_is_not_there(tmp_path, monkeypatch):
    assert "neither a folder nor a model" in failure(tmp_path / "missing")
    assert "holds no config.json" in failure(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "could not be fetched" in failure("nobody/never-downloaded")


def test_a_chat_model_that_has_lost_its_template_is_not_taken_for_a_base_model(folder, tmp_path):
    template = (folder / "chat_template.jinja").rename(tmp_path / "own.jinja")
    assert "has no chat template" in failure(folder)
    (reply,) = run(connect(profile(folder, chat_template=str(template))), [ask("Hi", "Yes")])
    assert reply.raw.endswith("<|im_start|>assistant\n")

    first = identity(folder, chat_template=str(template))
    template.write_text(template.read_text() + " ")
    assert len({str(first), str(identity(folder, chat_template=str(template))), str(identity(folder))}) == 3
    assert "is no chat template" in failure(folder, chat_template=str(folder / "config.json"))
    assert "cannot read" in failure(folder, chat_template="missing.jinja")


def test_a_base_model_is_asked_in_plain_text(folder):
    (folder / "chat_template.jinja").unlink()
    request = ask("Is ice cold?", "Yes", system="Be brief.")
    (told,) = run(connect(profile(folder, chat_template="plain")), [request])
    edit(folder / "tokenizer_config.json", eos_token="<|endoftext|>")
    backend = connect(profile(folder))
    assert "base model" in asyncio.run(backend.start())["prompt_format"]
    assert run(backend, [request]) == [told]
    assert told.raw == "Be brief.\n\nQuestion: Is ice cold?\n\nAnswer:"


def test_a_template_that_is_kept_for_a_processor_is_found(folder):
    template = folder / "chat_template.jinja"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": "Kept. " + template.read_text()}))
    template.unlink()
    assert run(connect(profile(folder)), [ask("Hi", "Yes")])[0].raw.startswith("Kept.")


def test_on_a_gpu_the_precision_is_the_checkpoints_own(folder):
    edit(folder / "config.json", dtype="float16")
    assert identity(folder, device="cpu")["dtype"] == "float32"
    assert identity(folder, device="cuda:1") == identity(folder, dtype="float16")
    assert identity(folder, "vllm")["dtype"] == "float16"
    assert identity(folder, device="cuda", dtype="float32")["dtype"] == "float32"
    edit(folder / "config.json", dtype=None, text_config={"torch_dtype": "bfloat16"})
    assert identity(folder, device="cuda")["dtype"] == "bfloat16"


def test_an_effort_makes_new_requests_and_is_never_ignored(folder):
    def with_effort(effort):
        return connect(profile(folder).model_copy(update={"effort": effort}))

    assert with_effort("high").target.identity != identity(folder)
    with pytest.raises(UsageError, match="does not take the effort `high`"):
        asyncio.run(with_effort("high").start())
    (folder / "chat_template.jinja").write_text("{{ messages[-1].content }}<think>")
    with pytest.raises(UsageError, match="always thinks"):
        asyncio.run(with_effort("none").start())


def test_damaged_weights_are_never_made_up(folder):
    file = folder / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in safetensors.torch.load_file(file).items()}
    del tensors["model.layers.1.mlp.up_proj.weight"]
    safetensors.torch.save_file(tensors, file)
    assert "lacks 1 of its tensors" in failure(folder)
    file.write_bytes(file.read_bytes()[:1000])
    assert "could not be loaded" in failure(folder)
    file.unlink()
    assert "has no weights" in failure(folder)


def test_a_models_own_code_runs_only_when_trusted(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    mark = tmp_path / "ran"
    (folder / "own.py").write_text(f"""
from transformers import LlamaConfig, LlamaForCausalLM
open({str(mark)!r}, "w").close()
class Config(LlamaConfig): model_type = "own"
class Model(LlamaForCausalLM): config_class = Config
""")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit(folder / "config.json", model_type="own", auto_map=classes)
    assert "trust_remote_code = true" in failure(folder)
    assert not mark.exists()
    assert run(connect(profile(folder, trust_remote_code=True)), [ask("Hi", "Yes")])[0].probabilities
    assert mark.exists()


@pytest.mark.parametrize(
    ("module", "options", "extra"),
    [("torch", {}, "local"), ("vllm", {"provider": "vllm"}, "vllm"), ("ray", {"ray": "local"}, "ray")],
)
def test_a_missing_extra_is_named(original, monkeypatch, module, options, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"`{extra}` extra" in failure(original, **options)


def test_a_folder_is_audited_by_the_command_in_a_fresh_process(folder, tmp_path):
    """In this process, a module that another test imported could stand in for a missing import."""
    spec = tmp_path / "one.audit"
    spec.write_text('languages en\nclaim ice { statement "Ice is cold." one-sided }')
    words = [AUDIT, "exec", spec, "-m", f"hf:{folder}", "--json"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["outcomes"] == {"answered": 1}
