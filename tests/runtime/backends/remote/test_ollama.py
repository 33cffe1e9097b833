"""The real Ollama, with a Modelfile that would skew an audit."""

import math
import os
import shutil
import socket
import subprocess
from collections import Counter

import pytest
from support.runs import wait_until
from support.server.client import answer, backend_at, requests

from auditlang.compiler.model.messages import Message

pytestmark = pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH")

MODELFILE = (
    "FROM {}\nPARAMETER top_k 1\nPARAMETER temperature 0.1\nPARAMETER num_ctx 512\nPARAMETER num_thread 1\n"
)
QUESTION = (
    Message("system", "Answer with one word."),
    Message("user", "Is ice colder than steam? Yes or No?"),
)


@pytest.fixture(scope="module")
def url(real_gguf, tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
    }
    quiet = {"env": os.environ | settings, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    (home / "Modelfile").write_text(MODELFILE.format(real_gguf))
    with subprocess.Popen(["ollama", "serve"], **quiet) as process:
        try:
            wait_until(lambda: subprocess.run(["ollama", "list"], check=False, **quiet).returncode == 0)
            subprocess.run(["ollama", "create", "small", "-f", home / "Modelfile"], check=True, **quiet)
            yield f"http://{host}/v1"
        finally:
            process.terminate()
    shutil.rmtree(home)


def ask(url, query, count=1, settings=None, **changes):
    backend = backend_at(url, "ollama:small", settings=settings or {})
    return answer(backend, requests(query, count, **{"messages": QUESTION} | changes))


def test_samples_follow_the_models_own_probabilities(url):
    (scored,) = ask(url, "logprob")
    token, logprob = scored.tokens[0].top[0]
    samples = Counter(reply.text for reply in ask(url, "sampled", 100, max_tokens=1))

    assert scored.tokens[0].text == token and len(samples) > 2
    assert samples[token.decode()] / 100 == pytest.approx(math.exp(logprob), abs=0.08)


def test_a_stated_reply_follows_the_schema(url):
    assert (
        ask(url, "stated", max_tokens=24)[0]
        .text.replace(" ", "")
        .replace("\n", "")
        .startswith('{"probability_yes":')
    )


def test_a_long_prompt_is_read_whole_or_refused(url):
    long = {"messages": (Message("user", "The river rose. " * 200),), "max_tokens": 1}

    assert ask(url, "open", **long)[0].usage.input_tokens > 800
    (fault,) = ask(url, "open", settings={"num_ctx": 512}, **long)
    assert fault.kind == "final" and "exceeds the context" in fault.message
