"""What any LSP editor gets with no plugin: hover, code lenses, a code action and symbols."""

import keyword
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from lsprotocol import types

from mnemon_protocol import documents, memories, runtime
from mnemon_protocol.base import MAX_PAGE, Params, holds_on
from mnemon_protocol.validation import build
from mnemon_server.host.host import Host
from mnemon_server.rpc import commands
from mnemon_server.rpc.buffer import Buffer
from mnemon_server.rpc.host_holder import HostHolder, local_path
from mnemon_server.rpc.labels import fenced, marked, opening, unlinked
from mnemon_server.rpc.window import Window
from mnemon_server.storage.clock import local_day

_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))
_HOVER_ITEMS, _HOVER_CHARACTERS = 5, 600
_LENSES_OF_A_TIER, _LENS_CHARACTERS = 10, 60
_SYMBOLS = 50
_SHORTEST_ASCII_NAME = 3
# Keywords are common in prose, so a memory that holds one is not about it.
_RESERVED = {word.lower() for word in keyword.kwlist} | {
    *("case", "catch", "const", "default", "end", "enum", "export", "func", "function", "int"),
    *("let", "local", "new", "null", "private", "public", "self", "static", "string", "struct"),
    *("switch", "the", "then", "this", "throw", "type", "use", "var", "void"),
}


class Features:
    def __init__(
        self,
        holder: HostHolder,
        window: Window,
        buffers: dict[str, Buffer],
        client: Callable[[], types.ClientCapabilities],
    ) -> None:
        self._holder = holder
        self._window = window
        self._buffers = buffers
        self._client = client

    def hover(self, params: types.HoverParams) -> types.Hover | None:
        buffer = self._buffers.get(params.text_document.uri)
        if not (found := buffer and buffer.word_at(params.position)):
            return None
        name, range = found
        if not _is_a_name(name) or not (notes := list(_notes_on(name, self._holder.host))):
            return None
        text = unlinked("\n\n".join(notes[:_HOVER_ITEMS]))
        offer = self._offers().hover
        formats = offer and offer.content_format
        if formats and types.MarkupKind.PlainText not in formats:
            return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, fenced(text)), range)
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text), range)

    def code_lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        self._window.has_lenses = True
        host, limit = self._holder.host, _LENSES_OF_A_TIER
        if (path := self._in_workspace(params.text_document.uri)) is None or not host.has_memory():
            return []
        facts = host.call(
            memories.LIST, build(memories.ListMemoriesParams, source_path=path, limit=limit)
        )
        texts = host.call(
            documents.LIST, build(documents.ListDocumentsParams, source_path=path, limit=limit)
        )
        lenses = [
            _lens("Memory", m.content, m.stale, commands.SHOW_MEMORY, id=m.id, spaceId=m.space_id)
            for m in facts.items
        ] + [
            _lens("Document", d.title, d.stale, commands.OPEN_DOCUMENT, id=d.id, length=1)
            for d in texts.items
        ]
        if more := facts.total + texts.total - len(lenses):
            lenses.append(types.CodeLens(_TOP, types.Command(f"and {more:,} more", "")))
        return lenses

    def code_actions(
        self, params: types.CodeActionParams
    ) -> list[types.CodeAction | types.Command]:
        buffer = self._buffers.get(params.text_document.uri)
        text = buffer.text_in(params.range).strip() if buffer else ""
        writable = self._holder.host.settings.write_enabled
        # A client that names kinds may run them unasked, on each save.
        if not text or params.context.only or not writable:
            return []
        path = self._in_workspace(params.text_document.uri)
        is_saved = os.path.lexists(local_path(params.text_document.uri) or "")
        fields = {"content": text, "sourcePaths": [path] if path and is_saved else None}
        if len(text) <= memories.MAX_CONTENT:
            command = types.Command("Remember the selection", commands.REMEMBER, arguments=[fields])
        else:
            fields["title"] = opening(text, _LENS_CHARACTERS)
            title = "Remember the selection as a document"
            command = types.Command(title, commands.CREATE_DOCUMENT, arguments=[fields])
        if (offer := self._offers().code_action) and offer.code_action_literal_support:
            return [types.CodeAction(command.title, command=command)]
        return [command]

    def symbols(self, params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        """Find documents. Title matches come first, since a query may be only part of a word."""
        host, query = self._holder.host, params.query[:1_000]
        if not host.has_memory():
            return []
        words = query.casefold().split()
        found = [d for d in _documents(host) if all(word in d.title.casefold() for word in words)]
        if words:
            found += host.call(
                documents.SEARCH, build(documents.SearchDocumentsParams, query=query)
            ).results
        return [
            types.SymbolInformation(
                name=unlinked(marked(document.title, document.stale)),
                kind=types.SymbolKind.File,
                location=types.Location(self._window.uri_of(document), _TOP),
                container_name="mnemon",
            )
            for document in list({each.id: each for each in found}.values())[:_SYMBOLS]
        ]

    def _offers(self) -> types.TextDocumentClientCapabilities:
        return self._client().text_document or types.TextDocumentClientCapabilities()

    def _in_workspace(self, uri: str) -> str | None:
        path, workspace = local_path(uri), self._holder.host.workspace
        return _relative(path, workspace.path) if path and workspace else None


def _relative(path: Path, top: Path) -> str | None:
    if not path.is_relative_to(top):  # editors resolve symlinks in one and not in the other
        path, top = path.resolve(), top.resolve()
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else None


def _is_a_name(word: str) -> bool:
    too_short = word.isascii() and len(word) < _SHORTEST_ASCII_NAME
    return not (too_short or word[0].isdigit() or word.lower() in _RESERVED)


def _notes_on(name: str, host: Host) -> Iterator[str]:
    """The entries and memories that hold `name` exactly. Near misses would be noise in a hover."""
    if not host.has_memory():
        return
    entries = host.call(runtime.LIST, Params())
    for entry in entries.entries:
        if holds_on(entries.branch, entry.branches) and _spells(entry.content, name):
            layer = "personal " * (entry.layer == "personal")
            yield f"{opening(entry.content, _HOVER_CHARACTERS)}\n({layer}Runtime memory)"
    query = memories.RecallParams(query=name, mode="keyword", policy="exhaustive-v1", limit=10)
    for memory in host.call(memories.RECALL, query).results:
        if name in memory.entities or _spells(memory.content, name):
            text = marked(opening(memory.content, _HOVER_CHARACTERS), memory.stale)
            yield f"{text}\n({memory.space_id}, {local_day(memory.created_at)})"


def _spells(text: str, name: str) -> bool:
    # Only ASCII continues a name: Chinese and Japanese put no space around one.
    whole = rf"(?<![0-9a-z_]){re.escape(name.casefold())}(?![0-9a-z_])"
    return name.casefold() in text.casefold() and bool(re.search(whole, text.casefold()))


def _documents(host: Host) -> Iterator[documents.Document]:
    cursor = None
    while True:
        page = host.call(
            documents.LIST, documents.ListDocumentsParams(limit=MAX_PAGE, cursor=cursor)
        )
        yield from page.items
        if not (cursor := page.next_cursor):
            return


def _lens(
    kind: str, text: str, stale: bool | None, command: str, **params: object
) -> types.CodeLens:
    title = unlinked(marked(f"{kind}: {opening(text, _LENS_CHARACTERS)}", stale))
    return types.CodeLens(_TOP, types.Command(title, command, arguments=[params]))
