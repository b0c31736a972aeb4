/** Answers the workbench's requests. The page is trusted no further than one in a browser. */

import { homedir } from "node:os";
import { basename, join } from "node:path";
import type { MethodName, Params } from "mnemon-client/protocol";
import { CancellationTokenSource, commands, Uri, window } from "vscode";
import { ErrorCodes, LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import type { Server } from "./server.ts";

export interface PageMessage {
  id?: number;
  method: string;
  params: { id?: number; path?: string; purpose?: string; name?: string; project?: string };
}

export class Relay {
  readonly #server: Server;
  readonly #running = new Map<number | undefined, CancellationTokenSource>();
  /** The files that the user chose to read, and to write. */
  readonly #chosen = { open: new Set<unknown>(), save: new Set<unknown>() };

  constructor(server: Server) {
    this.#server = server;
  }

  /** The reply, if the message is a request. */
  async answer({ id, method, params }: PageMessage): Promise<object | undefined> {
    if (id === undefined) {
      if (method === "$/cancelRequest") this.#running.get(params.id)?.cancel();
      return undefined;
    }
    const cancellation = new CancellationTokenSource();
    this.#running.set(id, cancellation);
    try {
      if (method === "host/choosePack") return { id, result: await this.#choosePack(params) };
      if (method === "host/openProject") return { id, result: await this.#openProject(params) };
      await this.#permit(method, params);
      const fields = params as Params<MethodName>;
      return {
        id,
        result: await this.#server.call(method as MethodName, fields, cancellation.token),
      };
    } catch (error) {
      const { code = ErrorCodes.InternalError, message, data } = error as ResponseError<unknown>;
      return { id, error: { code, message, data } };
    } finally {
      this.#running.delete(id);
    }
  }

  async #permit(method: string, params: PageMessage["params"]): Promise<void> {
    await this.#server.call("page.permit", { method, params });
    const chosen = this.#chosen[method === "pack.export" ? "save" : "open"];
    if (method.startsWith("pack.") && !chosen.has(params.path)) {
      throw new ResponseError(LSPErrorCodes.RequestFailed, "Choose the Pack's file first.");
    }
  }

  /** A window's server belongs to its folder, so another project gets a window of its own. */
  async #openProject({ project }: PageMessage["params"]): Promise<null> {
    const { items } = await this.#server.call("projects.list", {});
    const folder = items.find(({ id }) => id === project)?.folders.find(({ exists }) => exists);
    if (!folder) {
      throw new ResponseError(LSPErrorCodes.RequestFailed, "That project has no folder here.");
    }
    const options = { forceNewWindow: true };
    await commands.executeCommand("vscode.openFolder", Uri.file(folder.path), options);
    return null;
  }

  async #choosePack({ purpose, name = "" }: PageMessage["params"]): Promise<object | null> {
    const saving = purpose === "save";
    const file = saving
      ? await window.showSaveDialog({ defaultUri: Uri.file(join(homedir(), basename(name))) })
      : (await window.showOpenDialog())?.[0];
    if (!file) return null;
    this.#chosen[saving ? "save" : "open"].add(file.fsPath);
    return { path: file.fsPath, name: basename(file.fsPath) };
  }
}
