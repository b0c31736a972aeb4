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
from mnemon_server.contracts.operations import Control
from mnemon_server.host.host import Host
from mnemon_server.host.stdio import claim_stdio, load_native_modules, share_one_heap
from mnemon_server.mcp.pipes import Lines, Replies
from mnemon_server.mcp.resources import Resources
from mnemon_server.mcp.tools import Tools

P = TypeVar("P")
R = TypeVar("R")

_THREADS = 8
_MAX_IN_FLIGHT = 1_000


def serve(options: object, workspace: Path) -> None:
    wire_in, wire_out = claim_stdio()
    share_one_heap()
    load_native_modules()
    # On leaving, the pool waits for the writes that are past cancelling.
    with (
        closing(Host("mcp", options=options, workspace=workspace)) as host,
        ThreadPoolExecutor(_THREADS, "mcp") as threads,
    ):
        server, replies = _server(host, threads), Replies(wire_out)
        threads.submit(host.warm_up)
        asyncio.run(_run(server, Lines(wire_in, replies.send), replies))


async def _run(server: Server, lines: Lines, replies: Replies) -> None:
    async with stdio_server(lines, replies) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _server(host: Host, threads: ThreadPoolExecutor) -> Server:
    in_flight: set[Control] = set()

    def handler(
        work: Callable[[P, Control], R],
    ) -> Callable[[ServerRequestContext, P], Awaitable[R]]:
        async def handle(context: ServerRequestContext, params: P) -> R:
            if client := context.session.client_params:
                host.client = client.client_info.name[:200]
            in_flight.add(control := Control())
            try:
                if len(in_flight) > _MAX_IN_FLIGHT:
                    raise Busy(
                        f"{_MAX_IN_FLIGHT:,} requests are unanswered, so this one was not run. "
                        "Send it again when they are answered."
                    )
                return await asyncio.wrap_future(threads.submit(work, params, control))
            except (InvalidParams, NotFound) as error:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None
            except DomainError as refusal:
                raise MCPError(REFUSED, refusal.message, refusal.data) from None
            finally:
                in_flight.remove(control)
                control.cancel()  # the client may have withdrawn it, or left

        return handle

    tools, resources = Tools(host), Resources(host)
    server = Server(
        "mnemon-server",
        version=__version__,
        instructions=tools.instructions(),
        on_list_tools=handler(_one_page(tools.list)),
        on_call_tool=handler(tools.call),
        on_list_resources=handler(resources.list),
        on_list_resource_templates=handler(_one_page(resources.templates)),
        on_read_resource=handler(resources.read),
    )
    server.middleware.clear()  # the SDK's own, which makes an OpenTelemetry span of each request
    return server


def _one_page(
    listing: Callable[[Control], R],
) -> Callable[[types.PaginatedRequestParams | None, Control], R]:
    def page(params: types.PaginatedRequestParams | None, control: Control) -> R:
        if params and params.cursor:
            raise InvalidParams("cursor: this list has only one page")
        return listing(control)

    return page
