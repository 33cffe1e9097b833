"""The one way to the network, and the only module that holds a key.

httpx reads addresses and encodes forms. Its client would double the CPU that a call takes, for cookies and
redirects that must not be used anyway.
"""

import functools
import re
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network
from itertools import filterfalse
from typing import NamedTuple

import aiohttp
import httpx
import yarl

from ....base.errors import UsageError
from .transport import TooLong, Transport, login_of
from .wire import SHORTEST_SECRET, Failure

MAX_RESPONSE_BYTES = 8_000_000
# A key such as `anything`, `not-needed` or `12345678`, or a cookie's part such as `HongKong`.
_PLACEHOLDER = re.compile(
    r"(?=.{,19}$)([A-Z]?[a-z]+([-_ /][A-Z]?[a-z]+|[A-Z][a-z]{2,})*|[A-Z]+([-_][A-Z]+)*|\d{8,10})"
)
_LONG_TOKEN = re.compile(r"(?=.*\d)[\w.-]{20,}")
_TELLING_START = 16


class Response(NamedTuple):
    status: int
    # Names are in lower case.
    headers: dict[str, str]
    text: str


class Http:
    """Connections to one address. Nothing that leaves here holds the key, but see `hide_placeholders`."""

    def __init__(
        self,
        base_url: str,
        key: str | None,
        headers: dict[str, str],
        seconds: float,
        key_header: str | None = None,
        other_secrets: Iterable[str] = (),
    ) -> None:
        self._seconds = seconds
        fields = {"user-agent": "auditlang", "accept": "application/json", "accept-encoding": "identity"}
        if key:
            # Google's access tokens begin so, and its API keys have a header of their own.
            as_bearer = not key_header or key.startswith("ya29.")
            headers = ({"authorization": f"Bearer {key}"} if as_bearer else {str(key_header): key}) | headers
        self._headers = dict(httpx.Headers(fields | headers))
        self._json_headers = self._headers | {"content-type": "application/json"}
        try:
            url = httpx.URL(base_url)
            if url.scheme not in ("http", "https"):
                raise httpx.InvalidURL("it must begin with https://")
        except httpx.InvalidURL as error:
            raise UsageError(f"the model's address cannot be used: {error}") from None
        self._host = url.netloc.decode()
        proxy = _proxy(url)
        self._route = f" through the proxy {proxy.url.netloc.decode()}" if proxy else ""
        password = proxy and proxy.auth and proxy.auth[1]
        secrets = [secret for secret in (key, *other_secrets, password, login_of(proxy)) if secret]
        # A server that is sent `Bearer TOKEN` or a cookie echoes only the token.
        secrets += [part for secret in secrets for part in re.split("[ ;:=]", secret) if part != secret]
        self._secret = _pattern(*secrets)
        self._placeholder = _pattern(*filter(_PLACEHOLDER.fullmatch, secrets))
        self._unguessable = _pattern(*filterfalse(_PLACEHOLDER.fullmatch, secrets))
        try:
            self._transport = Transport(url.scheme == "https", proxy)
        except OSError as error:
            hint = "Check SSL_CERT_FILE and SSL_CERT_DIR."
            raise UsageError(f"cannot load the trusted certificates: {error}", hint) from None

    async def post(self, url: str, content: bytes, seconds: float | None = None) -> Response:
        return await self._send(url, self._json_headers, content, seconds)

    async def get(
        self,
        url: str,
        params: dict[str, str],
        seconds: float | None = None,
        max_bytes: int = MAX_RESPONSE_BYTES,
    ) -> Response:
        whole = str(httpx.URL(url).copy_merge_params(params))
        return await self._send(whole, self._headers, None, seconds, max_bytes)

    async def upload(
        self, url: str, fields: dict[str, str], file: tuple[str, bytes], seconds: float
    ) -> Response:
        form = httpx.Request("POST", url, headers=self._headers, data=fields, files={"file": file})
        return await self._send(url, dict(form.headers), form.read(), seconds)

    async def close(self) -> None:
        await self._transport.close()

    async def _send(
        self,
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        seconds: float | None,
        max_bytes: int = MAX_RESPONSE_BYTES,
    ) -> Response:
        seconds = seconds or self._seconds
        try:
            status, fields, content = await self._transport.exchange(
                _encoded(url), headers, body, seconds, max_bytes
            )
        except TooLong:
            message = f"{self._host} sent more than {max_bytes:,} bytes"
            raise Failure("rejected", message, billable=True) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise self._failure(error, seconds) from None
        # Some web frameworks answer every POST with 201.
        if status in (200, 201):
            return Response(200, fields, _hidden(self._unguessable, self._text(content)))
        # An error is only shown, and there UTF-16's zero bytes would not keep a key from being read.
        return Response(
            status, fields, self._hide(content.replace(b"\0", b"").decode("utf-8-sig", "replace"))
        )

    def _text(self, content: bytearray) -> str:
        """With other characters put for bytes that cannot be read, a reply would be scored as other words."""
        with suppress(UnicodeDecodeError):
            if 0 not in content:
                return content.decode().removeprefix("\ufeff")
        hint = "JSON must be in UTF-8. Check the server's encoding, and any proxy."
        raise Failure("final", f"{self._host} sent a reply that is not in UTF-8", hint, billable=True)

    def _failure(self, cause: Exception, seconds: float) -> Failure:
        where = self._host + self._route
        if isinstance(cause, aiohttp.ClientSSLError):
            hint = "If your network has its own certificate authority, name its file in SSL_CERT_FILE."
            return Failure("unreachable", self._hide(f"no secure connection to {where}: {cause}"), hint)
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            hint = "Check HTTPS_PROXY and NO_PROXY."
            kind = "retry" if cause.status >= 500 else "unreachable"
            return Failure(kind, f"cannot reach {where}: it answered HTTP {cause.status}", hint)
        if isinstance(
            cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.InvalidURL
        ):
            hint = "Check the address, and that the server is running."
            return Failure("unreachable", self._hide(f"cannot reach {where}: {cause}"), hint)
        if isinstance(cause, TimeoutError):
            hint = "If the model needs longer, raise `timeout` in its profile."
            return Failure("retry", f"{self._host} gave no whole reply in {seconds:g} s", hint, billable=True)
        # A parser's message quotes what it was sent, perhaps with only part of the key.
        return Failure("retry", f"the connection to {where} broke ({type(cause).__name__})", billable=True)

    def hide_placeholders(self, text: str) -> str:
        """A 200 keeps a key that a model could write by chance. Hide it in all but what the model wrote."""
        return _hidden(self._placeholder, text)

    def _hide(self, text: str) -> str:
        return _hidden(self._secret, text)


@functools.lru_cache(16)
def _encoded(url: str) -> yarl.URL:
    return yarl.URL(str(httpx.URL(url)), encoded=True)


def _hidden(pattern: re.Pattern[str] | None, text: str) -> str:
    return pattern.sub("[hidden]", text) if pattern else text


def _proxy(url: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or _goes_direct(url, proxies.get("no", "")):
        return None
    try:
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        proxy = None
    if proxy is None or proxy.url.scheme not in ("http", "https"):
        raise UsageError(
            "the proxy in the environment is not an HTTP proxy",
            f"Set {url.scheme.upper()}_PROXY to http://HOST:PORT, or list {url.host} in NO_PROXY.",
        )
    return proxy


def _goes_direct(url: httpx.URL, no_proxy: str) -> bool:
    """Python knows the names in NO_PROXY, but not `::1` or `10.0.0.0/8`."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(url.host) in ip_network(entry.strip(" []"), strict=False):
                return True
    return bool(urllib.request.proxy_bypass(url.netloc.decode()))


def _pattern(*secrets: str | None) -> re.Pattern[str] | None:
    """Matches each secret as it is, and as JSON, a URL or HTML would escape its punctuation.

    A long token is also matched by its start, since servers cut their messages short.
    """

    def spellings(character: str) -> str:
        if character.isalnum():
            return character
        code = ord(character)
        return rf"(?:\\*{re.escape(character)}|(?i:\\+u{code:04x}|%{code:02x}|&#x{code:x};|&#{code};))"

    patterns = [
        "".join(map(spellings, secret)) for secret in secrets if secret and len(secret) >= SHORTEST_SECRET
    ]
    patterns += [
        re.escape(secret[:_TELLING_START]) + r"[\w-]*"
        for secret in secrets
        if secret and _LONG_TOKEN.fullmatch(secret)
    ]
    return re.compile("|".join(patterns)) if patterns else None
