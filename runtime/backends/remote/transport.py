"""Carry requests on aiohttp's connections. httpx's own pool does quadratic work."""

import base64
from collections.abc import Mapping

import aiohttp
import httpx
import yarl

CONNECT_SECONDS = 20
MAX_HEADERS, MAX_HEADER_BYTES = 500, 65_536


class TooLong(Exception):
    """A response is longer than `max_bytes`."""


class OutOfTurn(aiohttp.ClientError):
    """A response came before its request was sent."""


class _Response(aiohttp.ClientResponse):
    """Only its order ties a response to its request, so one too many would shift every later answer."""

    async def start(self, connection: aiohttp.connector.Connection) -> aiohttp.ClientResponse:
        protocol, socket = connection.protocol, connection.transport
        if protocol is None or socket is None or protocol.should_close:
            raise OutOfTurn
        await super().start(connection)
        if self.status > 201:  # A gateway that gave up on the model may yet pass on its reply.
            self.content.on_eof(socket.close)
        return self


class Transport:
    """Follows no redirect and keeps no cookie. Raises aiohttp's errors."""

    def __init__(self, secure: bool, proxy: httpx.Proxy | None) -> None:
        # Loading certificates is slow, and plain HTTP has no use for them.
        self._trusted = httpx.create_ssl_context() if secure or proxy else True
        self._login = {"proxy-authorization": f"Basic {login}"} if (login := login_of(proxy)) else {}
        # No headers here: aiohttp would show those of a session to the proxy as well.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            response_class=_Response,
            max_headers=MAX_HEADERS,
            max_field_size=MAX_HEADER_BYTES,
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


def login_of(proxy: httpx.Proxy | None) -> str | None:
    return base64.b64encode(b":".join(proxy.raw_auth)).decode() if proxy and proxy.raw_auth else None
