"""The routes, all behind the gate."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from mnemon_protocol.errors import DomainError, NotFound
from mnemon_server.host.host import Host
from mnemon_server.web.gate import AccessDenied, Gate
from mnemon_server.web.packs import PackFiles
from mnemon_server.web.pages import BrowserPage, OpenPages, require_management
from mnemon_server.web.project_hosts import host_for

STATIC = Path(__file__).parent / "static"

_NO_SUCH_PROJECT = 4404
"""The close code that sends a page back to the project that the workbench was started in."""
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}

_PUBLIC = ("/workbench.css", "/icon.svg")
"""The files that the page shown to a visitor without a pass needs."""


def build_app(
    host: Host, open_pages: OpenPages, pack_files: PackFiles, gate: Gate, *, demo: bool
) -> ASGIApp:
    async def converse(socket: WebSocket) -> None:
        await socket.accept()
        served, listeners = host, OpenPages()
        try:
            if project_id := socket.query_params.get("project"):
                served = await run_in_threadpool(host_for, project_id, host, listeners)
        except DomainError:
            await socket.close(_NO_SUCH_PROJECT)
            return
        listeners = open_pages if served is host else listeners
        page = BrowserPage(socket, served, pack_files, remote=socket.scope["remote"], demo=demo)
        listeners.pages.add(page)
        try:
            await page.serve()
        finally:
            listeners.pages.discard(page)
            if served is not host:
                await run_in_threadpool(served.close)

    async def upload(request: Request) -> Response:
        require_management(host, remote=request.scope["remote"])
        return PlainTextResponse(await pack_files.add(request.stream()))

    async def download(request: Request) -> Response:
        require_management(host, remote=request.scope["remote"])
        path = pack_files.path_of(request.path_params["handle"])
        if not path.is_file():
            raise NotFound("Nothing was exported under this handle.")
        return FileResponse(path, headers={"content-disposition": "attachment"})

    # Windows takes these from its registry, where they are often wrong, and browsers then refuse.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    routes: Sequence[BaseRoute] = [
        WebSocketRoute("/api/socket", converse),
        Route("/api/packs", upload, methods=["POST"]),
        Route("/api/packs/{handle}", download),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return _Guarded(Starlette(routes=routes, exception_handlers={DomainError: _refusal}), gate)


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 404 if isinstance(error, NotFound) else 403)


def _onward(request: HTTPConnection, url: str) -> Response:
    """Go on to `url`. From another site use a refresh, as a redirect drops the strict cookie."""
    if request.headers.get("sec-fetch-site") == "cross-site":
        return Response(headers={"refresh": f"0; url={url}"}, media_type="text/html")
    return RedirectResponse(url, 303)


def _denial_response(request: HTTPConnection, denial: AccessDenied) -> Response:
    if denial.status != 401 or request.scope["path"] != "/":
        return PlainTextResponse(str(denial), denial.status)
    return FileResponse(STATIC / "no-pass.html", 401)


class _Guarded:
    def __init__(self, app: ASGIApp, gate: Gate) -> None:
        self._app = app
        self._gate = gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            answer = self._admit(HTTPConnection(scope))
        except AccessDenied as denial:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close"})
                return
            answer = _denial_response(HTTPConnection(scope), denial)
        await answer(scope, receive, send_with_headers)

    def _admit(self, request: HTTPConnection) -> ASGIApp:
        gate, scope = self._gate, request.scope
        remote = gate.is_remote(request)
        if scope["type"] == "websocket" and scope["path"] != "/api/socket":
            raise AccessDenied(404, "There is no such socket.")
        if scope["path"] == "/" and (token := request.query_params.get("token")):
            held = gate.exchange(token, remote=remote)
            response = _onward(request, f"./?proof={held.proof}&key={held.key}")
            secure = request.headers.get("x-forwarded-proto") == "https"
            response.set_cookie(
                gate.cookie_name, held.cookie, httponly=True, samesite="strict", secure=secure
            )
            return response
        if scope["path"] in _PUBLIC:
            return self._app
        held = gate.pass_of(request, needs_key=scope["path"].startswith("/api/"))
        if scope["path"] == "/api/proof":
            return PlainTextResponse(held.proof)
        scope["remote"] = remote or held.remote
        return self._app
