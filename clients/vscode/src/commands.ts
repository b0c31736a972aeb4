import type { Document, Memory, Recalled } from "mnemon-client/protocol";
import { commands, window } from "vscode";
import { type CodeAction, CodeActionRequest } from "vscode-languageclient/node";
import type { Panel } from "./panel.ts";
import { type Choice, pick } from "./picker.ts";
import type { Server } from "./server.ts";

const LISTED = 50;

export function documentRoute(id: string): string {
  return `/documents/${encodeURIComponent(id)}`;
}

export async function recall(server: Server, panel: Panel): Promise<void> {
  const route = await pick("What do you want to recall?", async (query, token) => {
    const memories: (Memory & Partial<Recalled>)[] = query
      ? (await server.call("recall", { query }, token)).results
      : (await server.call("memories.list", { limit: LISTED }, token)).items;
    return memories.map(({ content, spaceId, createdAt, stale, olderThan }) => ({
      text: content,
      detail: details(spaceId, createdAt.slice(0, 10), stale && "stale", olderThan && "older"),
      value: `/spaces?${new URLSearchParams({ q: content.slice(0, 200) })}`,
    }));
  });
  if (route) await panel.show(route);
}

export async function pickDocument(server: Server, panel: Panel): Promise<void> {
  const id = await pick("Search the documents", async (query, token): Promise<Choice<string>[]> => {
    const active = await server.call("documents.list", { status: "active" }, token);
    // A person who is still typing has only a part of a word, which a search would not find.
    const titled = active.items.filter(({ title }) =>
      title.toLowerCase().includes(query.toLowerCase()),
    );
    const found = query ? (await server.call("documents.search", { query }, token)).results : [];
    const byId = new Map<string, Document>([...titled, ...found].map((each) => [each.id, each]));
    return [...byId.values()].map(({ id, title, description, stale }) => ({
      text: title,
      detail: details(description, stale && "stale"),
      value: id,
    }));
  });
  if (id) await panel.show(documentRoute(id));
}

/** Runs the server's own code action, which cites the file and makes a long text a document. */
export async function saveSelection(server: Server): Promise<void> {
  const editor = window.activeTextEditor;
  if (!editor?.document.getText(editor.selection).trim()) {
    void window.showInformationMessage("Select the text to remember first.");
    return;
  }
  const client = await server.running();
  const actions = await client.sendRequest(CodeActionRequest.type, {
    textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(editor.document),
    range: client.code2ProtocolConverter.asRange(editor.selection),
    context: { diagnostics: [] },
  });
  // It has none for an editor that shows no file, or in read-only mode, which `remember` explains.
  const { command, arguments: fields = [] } = (actions?.[0] as CodeAction)?.command ?? {
    command: "mnemon.remember",
    arguments: [{ content: editor.document.getText(editor.selection) }],
  };
  await commands.executeCommand(command, ...fields);
}

function details(...parts: (string | boolean | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
