"""Serving a page to this machine's browser, and to no other site that it has open."""

import logging
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from handspan.core.errors import error_context
from handspan.web.messages import MAX_MESSAGE_BYTES, MESSAGE_RATE, Session, answer

MAX_PAGES = 4
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_POLICY_VIOLATION = 1008


def serve(
    page: str,
    new_session: Callable[[], Session],
    ports: Sequence[int],
    ready: Callable[[str], None],
    pages: int = MAX_PAGES,
) -> None:
    """On the first free one of `ports`, until Ctrl-C. `ready` gets the address. At most `pages` may be open at once."""
    with _listener(ports) as listener:
        # asyncio leaves Nagle's delay on for a socket that it did not make.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            _own_site_only(_application(page, new_session, pages), port),
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            lifespan="off",
            proxy_headers=False,
            log_level=logging.CRITICAL,
            timeout_graceful_shutdown=2,
        )
        ready(f"http://127.0.0.1:{port}/")
        uvicorn.Server(config).run([listener])


def _listener(ports: Sequence[int]) -> socket.socket:
    for port in ports[:-1]:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
    with error_context(f"port {ports[-1]}", "cannot be used; choose another with --port"):
        return socket.create_server(("127.0.0.1", ports[-1]))


def _own_site_only(application: ASGIApp, port: int) -> ASGIApp:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        # Host gives away a foreign name that was pointed here. Browsers always send Origin with a WebSocket.
        own = f"http://{headers.get('host')}"
        if headers.get("host") in hosts and headers.get("origin", own if scope["type"] == "http" else None) == own:
            await application(scope, receive, send)
        elif scope["type"] == "http":
            await PlainTextResponse("Only this page's own address may use it.", 403)(scope, receive, send)
        else:
            await WebSocket(scope, receive, send).close(_POLICY_VIOLATION)

    return guarded


def _application(page: str, new_session: Callable[[], Session], pages: int) -> ASGIApp:
    files = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*.*") if path.suffix != ".html"}
    files[""] = _STATIC / f"{page}.html"
    connected: list[WebSocket] = []

    async def file(request: Request) -> Response:
        if not (path := files.get(request.path_params["name"])):
            return PlainTextResponse("Not found.", 404)
        return Response(path.read_bytes(), headers=_HEADERS, media_type=_TYPES[path.suffix])

    async def talk(link: WebSocket) -> None:
        await link.accept()
        connected.append(link)
        # A page may be gone, or closed by a newer one, at any point.
        with suppress(WebSocketDisconnect, RuntimeError):
            try:
                if len(connected) > pages:
                    await connected.pop(0).close(_POLICY_VIOLATION, "This page was opened again in another tab.")
                await _converse(link, new_session())
            finally:
                connected[:] = [other for other in connected if other is not link]

    return Starlette(routes=[WebSocketRoute("/link", talk), Route("/{name:path}", file)])


async def _converse(link: WebSocket, session: Session) -> None:
    allowance, last = float(MESSAGE_RATE), time.monotonic()
    try:
        while (message := await link.receive())["type"] == "websocket.receive":
            allowance = min(MESSAGE_RATE, allowance + MESSAGE_RATE * (time.monotonic() - last)) - 1
            last = time.monotonic()
            if allowance < 0:
                await link.close(_POLICY_VIOLATION, f"The page sent more than {MESSAGE_RATE} messages a second.")
                return
            await link.send_bytes(await run_in_threadpool(answer, session, message.get("bytes") or b""))
    finally:
        await run_in_threadpool(session.close)
