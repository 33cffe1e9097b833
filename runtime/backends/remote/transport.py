"""Carry httpx's requests on aiohttp's connections. httpx's own pool does quadratic work."""

import base64
from collections.abc import Iterable
from typing import cast

import aiohttp
import httpx
import yarl

CONNECT_SECONDS = 20


class TooLong(Exception):
    """A response is longer than its request's `max_bytes`."""


class Transport(httpx.AsyncBaseTransport):
    """Follows no redirect and keeps no cookie. Raises aiohttp's errors, which say more than httpx's.

    A request's extensions give `max_bytes`, and `seconds` for the whole exchange: a trickle of bytes would
    never trip a timeout on reads.
    """

    def __init__(self, secure: bool, proxy: httpx.Proxy | None) -> None:
        # Loading certificates is slow, and plain HTTP has no use for them.
        self._trusted = httpx.create_ssl_context() if secure or proxy else True
        self._login: dict[str, str] = {}
        if proxy and proxy.raw_auth:
            login = base64.b64encode(b":".join(proxy.raw_auth)).decode()
            self._login["proxy-authorization"] = f"Basic {login}"
        # No headers here: aiohttp would show those of a session to the proxy as well.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            proxy=proxy and str(proxy.url),
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        headers, content = request.headers.multi_items(), bytearray()
        if self._login and request.url.scheme == "http":  # Only a tunnel is opened with `proxy_headers`.
            headers += self._login.items()
        async with self._session.request(
            request.method,
            yarl.URL(str(request.url), encoded=True),
            headers=headers,
            data=body_of(request) or None,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(request.extensions["seconds"], connect=CONNECT_SECONDS),
            ssl=self._trusted,
            proxy_headers=self._login,
        ) as response:
            while chunk := await response.content.readany():
                content += chunk
                if len(content) > request.extensions["max_bytes"]:
                    raise TooLong
        stream = httpx.ByteStream(bytes(content))
        return httpx.Response(response.status, headers=response.raw_headers, stream=stream)

    async def aclose(self) -> None:
        await self._session.close()


def body_of(message: httpx.Request | httpx.Response) -> bytes:
    """As it was sent. `read` would also set up a decoder, at several times the cost."""
    return b"".join(cast("Iterable[bytes]", message.stream))
