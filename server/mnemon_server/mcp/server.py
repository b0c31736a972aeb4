"""The MCP server as a process: the SDK's event loop in front, the host on threads behind."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from mnemon_protocol import __version__
from mnemon_protocol.errors import REFUSED, Busy, DomainError, InvalidParams, NotFound
from mnemon_server.agents.listener import answering_hooks
from mnemon_server.agents.movable_host import MovableHost
from mnemon_server.contracts.operations import Control
from mnemon_server.host.host import Host
from mnemon_server.host.stdio import claim_stdio, load_native_modules
from mnemon_server.mcp.pipes import ReplyWriter, RequestReader
from mnemon_server.mcp.resources import Resources
from mnemon_server.mcp.tools import McpTools

P = TypeVar("P")
R = TypeVar("R")
T = TypeVar("T")

_THREADS = 8
_MAX_IN_FLIGHT = 1_000


def serve(options: dict[str, object], workspace: Path, *, guidance: bool) -> None:
    wire_in, wire_out = claim_stdio()
    load_native_modules()
    # On leaving, the pool waits for the writes that are past cancelling.
    with (
        closing(MovableHost(options, workspace)) as served,
        answering_hooks(served),
        ThreadPoolExecutor(_THREADS, "mcp") as threads,
    ):
        server, replies = _server(served, threads, guidance), ReplyWriter(wire_out)
        threads.submit(served.warm_up)
        asyncio.run(_run(server, RequestReader(wire_in, replies.send), replies))


async def _run(server: Server, lines: RequestReader, replies: ReplyWriter) -> None:
    async with stdio_server(lines, replies) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _server(served: MovableHost, threads: ThreadPoolExecutor, guidance: bool) -> Server:
    in_flight: set[Control] = set()

    def handler(
        part: Callable[[Host], T], method: Callable[[T, P, Control], R]
    ) -> Callable[[ServerRequestContext, P], Awaitable[R]]:
        def work(context: ServerRequestContext, params: P, control: Control) -> R:
            with served.lease() as host:
                if client := context.session.client_params:
                    host.client = client.client_info.name[:200]
                return method(part(host), params, control)

        async def handle(context: ServerRequestContext, params: P) -> R:
            in_flight.add(control := Control())
            try:
                if len(in_flight) > _MAX_IN_FLIGHT:
                    raise Busy(
                        f"{_MAX_IN_FLIGHT:,} requests are unanswered, so this one was not run. "
                        "Send it again when they are answered."
                    )
                return await asyncio.wrap_future(threads.submit(work, context, params, control))
            except (InvalidParams, NotFound) as error:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None
            except DomainError as refusal:
                raise MCPError(REFUSED, refusal.message, refusal.data) from None
            finally:
                in_flight.remove(control)
                control.cancel()  # the client may have withdrawn it, or left

        return handle

    with served.lease() as host:
        instructions = McpTools(host).instructions(guidance=guidance)
    server = Server(
        "mnemon-server",
        version=__version__,
        instructions=instructions,
        on_list_tools=handler(McpTools, _one_page(McpTools.list)),
        on_call_tool=handler(McpTools, McpTools.call),
        on_list_resources=handler(Resources, Resources.list),
        on_list_resource_templates=handler(Resources, _one_page(Resources.templates)),
        on_read_resource=handler(Resources, Resources.read),
    )
    server.middleware.clear()  # the SDK's own, which makes an OpenTelemetry span of each request
    return server


def _one_page(
    listing: Callable[[T, Control], R],
) -> Callable[[T, types.PaginatedRequestParams | None, Control], R]:
    def page(part: T, params: types.PaginatedRequestParams | None, control: Control) -> R:
        if params and params.cursor:
            raise InvalidParams("cursor: this list has only one page")
        return listing(part, control)

    return page
