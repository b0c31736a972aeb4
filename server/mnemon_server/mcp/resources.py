"""Runtime memory and the documents as MCP resources."""

from urllib.parse import quote, unquote

import mcp_types as types

from mnemon_protocol import documents, runtime
from mnemon_protocol.base import Params
from mnemon_protocol.errors import NotFound
from mnemon_protocol.validation import parse
from mnemon_server.contracts.operations import Control
from mnemon_server.host.host import Host
from mnemon_server.sources.runtime.source import on_branch

_RUNTIME = "mnemon://runtime"
_DOCUMENTS = "mnemon://documents/"
_JSON, _MARKDOWN = "application/json", "text/markdown"


class Resources:
    def __init__(self, host: Host) -> None:
        self._host = host

    def list(
        self, params: types.PaginatedRequestParams | None, control: Control
    ) -> types.ListResourcesResult:
        cursor = (params and params.cursor) or None
        wanted = parse(documents.ListDocumentsParams, {"status": "active", "cursor": cursor})
        page = self._host.call(documents.LIST, wanted, control)
        resources = [
            types.Resource(
                uri=_DOCUMENTS + quote(document.id, safe=""),
                name=document.title,
                description=document.description or None,
                mime_type=_MARKDOWN,
            )
            for document in page.items
        ]
        if cursor is None:
            about = "The short entries about the user and the project, for this git branch."
            resources.insert(
                0,
                types.Resource(
                    uri=_RUNTIME, name="Runtime memory", description=about, mime_type=_JSON
                ),
            )
        return types.ListResourcesResult(resources=resources, next_cursor=page.next_cursor)

    def templates(self, control: Control) -> types.ListResourceTemplatesResult:
        template = types.ResourceTemplate(
            uri_template=_DOCUMENTS + "{id}",
            name="Document",
            description="An active or archived document.",
            mime_type=_MARKDOWN,
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    def read(
        self, params: types.ReadResourceRequestParams, control: Control
    ) -> types.ReadResourceResult:
        uri = params.uri
        if uri == _RUNTIME:
            listing = self._host.call(runtime.LIST, Params(), control)
            visible = {"entries": on_branch(listing.entries, listing.branch)}
            text, kind = listing.model_copy(update=visible).model_dump_json(), _JSON
        elif uri.startswith(_DOCUMENTS):
            id = unquote(uri.removeprefix(_DOCUMENTS))
            wanted = parse(documents.GetDocumentParams, {"id": id})
            text, kind = self._host.call(documents.GET, wanted, control).content, _MARKDOWN
        else:
            raise NotFound(f"A resource is {_RUNTIME} or {_DOCUMENTS}ID.")
        contents = types.TextResourceContents(uri=uri, text=text, mime_type=kind)
        return types.ReadResourceResult(contents=[contents])
