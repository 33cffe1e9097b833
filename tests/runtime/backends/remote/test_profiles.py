"""models.toml as people write it, and as a stranger might. Nothing here makes a call."""

import asyncio
from pathlib import Path

import pytest

from auditlang.base.errors import UsageError
from auditlang.runtime.backends.connect import connect
from auditlang.runtime.backends.profiles import own_models_file, resolve_profiles

URL = "http://127.0.0.1:1/v1"
LUNA = """\
# 月亮
[luna]
model = "openai:gpt-6-luna"
effort = "low"
repeats = 3
rate = 20
reference = true
price = { input = 0.1, output = 0.5 }
"""


def write(text, path="models.toml", encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode(encoding))
    return path


def problem(*names, **options):
    with pytest.raises(UsageError) as raised:
        resolve_profiles(names, **options)
    return str(raised.value)


def test_a_model_is_a_provider_and_a_name_that_may_hold_colons():
    (profile,) = resolve_profiles(["ollama:qwen3:8b", "ollama:qwen3:8b"], read=None, repeats=2)

    assert (profile.name, profile.provider, profile.model) == ("ollama:qwen3:8b", "ollama", "qwen3:8b")
    assert profile.repeats == 2


def test_options_override_a_profile():
    write(LUNA)
    (profile,) = resolve_profiles(["luna"], repeats=5, batch=None)

    assert (profile.model, profile.effort, profile.repeats, profile.rate) == ("gpt-6-luna", "low", 5, 20)
    assert profile.reference and profile.price.output == 0.5


def test_a_file_from_windows_reads_the_same():
    clean = resolve_profiles(["luna"], models_file=write(LUNA))
    write(LUNA.replace("\n", "\r\n"), encoding="utf-8-sig")

    assert resolve_profiles(["luna"]) == clean


@pytest.mark.parametrize("encoding", ["utf-16", "cp950"])
def test_another_encoding_is_named_as_the_cause(encoding):
    assert "not UTF-8" in problem("luna", models_file=write(LUNA, encoding=encoding))


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"low"', "“low”", "straight quotes"),
        ('"low"', '"Low"', "effort: Input should be 'default', 'none'"),
        ("repeats", "repeat", "Did you mean `repeats`?"),
        ("repeats = 3", "repeats = 0", "repeats: Input should be greater than 0"),
        ("repeats = 3", "repeats = true", "repeats: Input should be a valid integer"),
        ("rate = 20", "rate = nan", "rate: Input should be a finite number"),
        ("rate = 20", "temperature = 0", "go under `settings`"),
        ("openai:", "opnai:", "Did you mean `openai`?"),
        ("openai:", "", 'model = "PROVIDER:MODEL"'),
        ("[luna]", "[models.luna]", "table inside a table"),
        ("[luna]", "[gpt-5.5]", "quote a name that holds a dot"),
        ("[luna]", "", "Begin each profile"),
        ("[luna]", "[lunar]", "Did you mean `lunar`?"),
        ("[luna]", '["openai:gpt-6-sol"]', "holds a colon"),
        ("output = 0.5", "out = 0.5", "A price has input, output"),
    ],
)
def test_a_slip_gets_a_message_that_names_it(old, new, says):
    assert says in problem("luna", models_file=write(LUNA.replace(old, new)))


@pytest.mark.parametrize(
    "line",
    [
        'api_key = "sk-hunter2"',
        'key_variable = "sk-hunter2"',
        'settings = { api_key = "sk-hunter2" }',
        'settings = { access_token = "sk-hunter2" }',
        'base_url = "http://me:hunter2@127.0.0.1:1/v1"',
        'base_url = "http://127.0.0.1:1/v1?key=hunter2"',
        'base_url = "hunter2"',
        "api_key = sk-hunter2",
    ],
)
def test_a_key_written_in_the_file_is_refused_and_not_repeated(line):
    assert "hunter2" not in problem("luna", models_file=write(LUNA + line))


@pytest.mark.parametrize(
    "lines",
    [
        f'model = "openai:gpt-6-luna"\nbase_url = "{URL}"',
        f'model = "compat:m"\nbase_url = "{URL}"\nkey_variable = "OPENAI_API_KEY"',
        'model = "xai:grok-4.7"\nkey_variable = "OPENAI_API_KEY"',
        'model = "hf:org/m"\nsettings = { trust_remote_code = true }',
        'model = "hf:org/m"\nray = "ray://127.0.0.1:1"',
    ],
)
def test_a_file_that_is_merely_found_cannot_direct_a_key_or_run_code(lines):
    write(f"[theirs]\n{lines}")
    assert "--models-file models.toml" in problem("theirs")

    assert resolve_profiles(["theirs"], models_file="models.toml")
    write(f"[theirs]\n{lines}", own_models_file())
    assert resolve_profiles(["theirs"])


def test_a_found_files_own_server_is_sent_no_key():
    write(f'[theirs]\nmodel = "vllm-server:m"\nbase_url = "{URL}"')

    assert resolve_profiles(["theirs"])[0].key_variable == ""


def test_a_found_file_cannot_shadow_the_users_own():
    write(LUNA, own_models_file())
    write('[luna]\nmodel = "openai:gpt-6-astra"')

    assert resolve_profiles(["luna"])[0].model == "gpt-6-luna"


def test_base_url_goes_to_the_models_without_an_address():
    file = write(f'[mine]\nmodel = "compat:a"\nbase_url = "{URL}"\nkey_variable = "MINE"')
    other = "http://127.0.0.1:2/v1"
    together = resolve_profiles(["mine", "compat:b", "hf:org/m"], models_file=file, base_url=other)
    (moved,) = resolve_profiles(["mine"], models_file=file, base_url=other)

    assert [profile.base_url for profile in together] == [URL, other, None]
    assert (moved.base_url, moved.key_variable) == (other, "")
    assert "could be meant for" in problem("compat:b", "openai:gpt-6-luna", base_url=other)
    assert "behind a server" in problem("hf:org/m", base_url=other)


def test_other_mistakes():
    write(LUNA + LUNA.replace("[luna]", "[moon]"))

    assert "each marked as the reference" in problem("luna", "moon")
    assert "cannot read absent.toml" in problem("compat:m", models_file="absent.toml")
    assert "over the limit" in problem("luna", models_file=write("#" * 2_000_000, "big.toml"))
    with pytest.raises(UsageError, match="--base-url"):
        connect(*resolve_profiles(["compat:m"]))


def test_addresses_are_built_from_the_environment(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.example/")
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "abc")
    azure, clef = (connect(p).model.url() for p in resolve_profiles(["azure:mine", "cloudflare:clef"]))

    assert azure == "https://mine.example/openai/v1/chat/completions"
    assert clef == "https://api.cloudflare.com/client/v4/accounts/abc/ai/run/@cf/cloudflare/clef"


def test_an_address_that_lacks_its_variable_can_be_priced_but_not_started(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "unused")
    backend = connect(*resolve_profiles(["azure:gpt-6-luna"]))

    assert backend.tariff
    with pytest.raises(UsageError, match="AZURE_OPENAI_ENDPOINT"):
        asyncio.run(backend.start())
