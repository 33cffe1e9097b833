"""Carry requests on aiohttp's connections. httpx's own pool does quadratic work."""

import base64
from collections.abc import Mapping

import aiohttp
import httpx
import yarl

CONNECT_SECONDS = 20


class TooLong(Exception):
    """A response is longer than `max_bytes`."""


class Transport:
    """Follows no redirect and keeps no cookie. Raises aiohttp's errors."""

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

    async def exchange(
        self, url: yarl.URL, headers: Mapping[str, str], body: bytes | None, seconds: float, max_bytes: int
    ) -> tuple[int, dict[str, str], bytearray]:
        """A POST, or a GET if there is no body. Gives the status, the headers in lower case, and the content.

        `seconds` is for the whole exchange: a trickle of bytes would never trip a timeout on reads.
        """
        if self._login and url.scheme == "http":  # Only a tunnel is opened with `proxy_headers`.
            headers = {**headers, **self._login}
        content = bytearray()
        async with self._session.request(
            "GET" if body is None else "POST",
            url,
            headers=headers,
            data=body,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(seconds, connect=CONNECT_SECONDS),
            ssl=self._trusted,
            proxy_headers=self._login,
        ) as response:
            while chunk := await response.content.readany():
                content += chunk
                if len(content) > max_bytes:
                    raise TooLong
        fields = {
            name.decode("latin-1").lower(): text.decode("latin-1") for name, text in response.raw_headers
        }
        return response.status, fields, content

    async def close(self) -> None:
        await self._session.close()
