"""Broken connections, proxies, certificates, and where a key may go."""

import base64
import contextlib
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from urllib.parse import quote, urlsplit

import pytest
from support.server import Error, Server
from support.server.client import answer, ask, backend_at, requests

from auditlang.base.errors import UsageError
from auditlang.runtime.backends.connect import connect
from auditlang.runtime.backends.profiles import resolve_profiles
from auditlang.runtime.replies import Reply

KEY = "sk-loopback/Secret+0123456789="


class Relay(socketserver.BaseRequestHandler):
    """A proxy that goes nowhere but to this machine."""

    def handle(self):
        head = self.request.recv(65536)
        self.server.heads.append(head.decode())
        method, target, _ = head.decode().split(" ", 2)
        if self.server.refuses:
            self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n")
            return
        port = urlsplit(target if method != "CONNECT" else f"//{target}").port
        with socket.create_connection(("127.0.0.1", port)) as upstream, contextlib.suppress(OSError):
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head)
            other = {self.request: upstream, upstream: self.request}
            while (ready := select.select(list(other), [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.heads, relay.refuses, relay.address = [], False, f"127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        yield relay
        relay.shutdown()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=loopback "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(["openssl", *options.split()], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


@pytest.fixture
def secure(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    with Server(ssl=context) as running:
        yield running


@pytest.mark.parametrize("fault", ["drop", "cut", "html", "garbage"])
def test_a_broken_reply_is_retried_and_the_next_call_works(server, fault):
    server.script = [fault]
    broken, reply = answer(backend_at(server.url, "compat:m"), requests(count=2))

    assert broken.kind == "retry" and broken.billable and isinstance(reply, Reply)
    assert server.count == 2


def test_a_trickle_meets_the_deadline(server):
    server.script, server.switches.trickle = ["trickle"], 0.05
    began = time.monotonic()
    fault = ask(server, "compat:m", timeout=0.3)

    assert fault.kind == "retry" and "0.3 s" in fault.message
    assert time.monotonic() - began < 10  # The trickle lasts 25 s.


def test_an_endless_reply_is_cut_off(server):
    server.respondent = lambda asked: "x" * 9_000_000

    assert "more than 8,000,000 bytes" in ask(server, "compat:m").message


def test_a_server_that_is_not_there_stops_the_model_at_once():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        (fault,) = answer(
            backend_at(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "compat:m"), requests()
        )

    assert fault.kind == "stop" and fault.message.startswith("cannot reach 127.0.0.1") and fault.free


def test_a_redirect_is_not_followed(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with Server() as elsewhere:
        server.script = [Error(307, "", {"location": f"{elsewhere.url}/chat/completions"})]
        fault = ask(server, "compat:m", key_variable="MY_KEY")

    assert (fault.kind, elsewhere.count) == ("stop", 0) and "Redirects" in fault.hint


def test_a_certificate_is_checked_against_the_environments_authority(secure, certificate, monkeypatch):
    untrusted = ask(secure, "compat:m")
    assert untrusted.kind == "stop" and "SSL_CERT_FILE" in untrusted.hint and secure.count == 0

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert isinstance(ask(secure, "compat:m"), Reply)

    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    with pytest.raises(UsageError, match="SSL_CERT_FILE"):
        ask(secure, "compat:m")


def test_a_secure_connection_is_replaced_after_an_error(secure, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    secure.script = ["500", None, "429", None]
    results = answer(backend_at(secure.url, "compat:m"), requests(count=4))

    assert [getattr(one, "kind", "reply") for one in results] == ["retry", "reply", "throttled", "reply"]


def test_https_goes_through_the_proxy_which_never_sees_the_key(secure, certificate, proxy, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:pass%40word@{proxy.address}")
    monkeypatch.setenv("MY_KEY", KEY)

    assert isinstance(ask(secure, "compat:m", key_variable="MY_KEY"), Reply)
    (head,) = proxy.heads
    assert head.startswith("CONNECT") and base64.b64encode(b"me:pass@word").decode() in head
    assert KEY not in head and "proxy-authorization" not in secure.log[0].headers


def test_a_proxy_that_refuses_is_named_without_its_password(secure, proxy, monkeypatch):
    proxy.refuses = True
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@{proxy.address}")
    fault = ask(secure, "compat:m")

    assert fault.kind == "stop" and proxy.address in fault.message and "hunter2" not in repr(fault)


def test_plain_http_uses_the_proxy_unless_told_not_to(server, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.address)
    assert isinstance(ask(server, "compat:m"), Reply) and len(proxy.heads) == 1

    for entry, proxied in (("127.0.0.1", 1), ("127.0.0.0/8", 1), ("10.0.0.0/8", 2)):
        monkeypatch.setenv("NO_PROXY", f"example.invalid, {entry}")
        assert isinstance(ask(server, "compat:m"), Reply) and len(proxy.heads) == proxied


def test_a_proxys_login_is_hidden_as_it_is_sent(server, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", f"me:hunter2@{proxy.address}")
    server.script = [Error(502, f"Proxy-Authorization: Basic {base64.b64encode(b'me:hunter2').decode()}")]

    assert ask(server, "compat:m").message.endswith("Basic [hidden]")


def test_an_ordinary_word_in_a_cookie_stays_in_a_models_text(server, monkeypatch):
    monkeypatch.setenv("COOKIE", "sid=a81f0c9e77d2b4c6; region=HongKong; zone=Asia/Taipei")
    server.respondent = lambda asked: "HongKong Asia/Taipei a81f0c9e77d2b4c6"
    reply = ask(server, "compat:m", "open", headers={"Cookie": "${COOKIE}"})

    assert reply.text == "HongKong Asia/Taipei [hidden]"


def test_a_socks_proxy_is_refused_and_not_bypassed(server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")

    with pytest.raises(UsageError, match="not an HTTP proxy"):
        ask(server, "compat:m")


def test_an_echoed_key_is_hidden(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", f" {KEY}\r\n")
    escaped = KEY.replace("/", "\\/").replace("=", "\\u003d")
    server.respondent = lambda asked: f"Your key is {KEY}"
    server.script = [
        None,
        Error(500, f'{{"error": "{escaped}"}}'),
        Error(502, f"<p>GET /?key={quote(KEY, safe='')}</p>"),
        Error(500, {"error": "x" * 385 + KEY}),
    ]
    results = answer(backend_at(server.url, "compat:m", key_variable="MY_KEY"), requests(count=4))
    server.switches.key = "another"
    results.append(ask(server, "compat:m", key_variable="MY_KEY"))

    assert server.log[0].headers["authorization"] == f"Bearer {KEY}"
    assert all("[hidden]" in repr(result) and "loopback/" not in repr(result) for result in results)
    assert not any("Secret" in repr(result) for result in results)
    assert results[-1].kind == "stop" and "MY_KEY" in results[-1].hint


def test_a_key_in_the_address_is_refused_before_it_can_be_stored(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-0123456789")

    with pytest.raises(UsageError, match="holds its key") as raised:
        backend_at(server.url_of("sk-0123456789"), "compat:m", key_variable="MY_KEY")
    assert "0123456789" not in str(raised.value)


@pytest.mark.parametrize(
    ("value", "says"), [("", "needs a key"), ("sk-1\nHost: x", "space"), ("“sk”", "space")]
)
def test_a_missing_or_mangled_key_is_named_at_the_start(server, monkeypatch, value, says):
    monkeypatch.setenv("OPENAI_API_KEY", value)
    backend = backend_at(server.url, "openai:gpt-6-luna", key_variable=None)

    with pytest.raises(UsageError, match=says) as raised:
        answer(backend, requests())
    assert "OPENAI_API_KEY" in str(raised.value) and server.count == 0


@pytest.mark.parametrize("name", ["compat:m", "openai:gpt-6-luna", "anthropic:claude-haiku-5-5"])
def test_no_vendors_key_follows_base_url(server, monkeypatch, name):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    (profile,) = resolve_profiles([name], base_url=server.url)
    assert profile.base_url == server.url

    assert isinstance(answer(connect(profile), requests())[0], Reply)
    assert KEY not in repr(server.log)


def test_a_key_goes_where_the_users_own_profile_says(server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.switches.key = KEY
    (tmp_path / "mine.toml").write_text(f'[luna]\nmodel = "openai:gpt-6-luna"\nbase_url = "{server.url}"')
    (profile,) = resolve_profiles(["luna"], models_file="mine.toml")
    assert profile.base_url == server.url

    assert isinstance(answer(connect(profile), requests())[0], Reply)
