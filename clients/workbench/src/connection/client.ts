import type { MethodName, Notifications, Params, Result } from "mnemon-client/protocol";
import { t } from "../language/text.ts";
import { Cell } from "../shell/cell.ts";
import { hrefTo, navigate, route } from "../shell/route.ts";
import type { Message, PackFiles, Transport } from "./transport.ts";

export type Topic = Notifications["memory.changed"]["tier"] | "turns" | "agent";

export class Failure extends Error {
  constructor(
    message: string,
    readonly kind?: string,
    readonly facts: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

export const connection = new Cell<"connecting" | "open" | "lost">("connecting");
/** Fires with what changed, or with nothing when anything may have. */
export const changes = new Cell<Topic | undefined>(undefined);

let transport: Transport;
let lastId = 0;
let unsent: Message[] = [];
const waiting = new Map<number, (reply: Message | null) => void>();

export function connect(chosen: Transport): void {
  transport = chosen;
  transport.open({ opened, closed, received });
}

/** Read everything that is shown again. */
export function refresh(): void {
  changes.set(undefined);
}

/** By default at the same page, without the record or the filters of this project. */
export function openProject(id: string, href = hrefTo(route.value.path.slice(0, 1))): unknown {
  return transport.openProject(id, href);
}

export function packFiles(): PackFiles {
  return transport.packs;
}

export function call<M extends MethodName>(method: M, params: Params<M>, signal?: AbortSignal) {
  return request<Result<M>>(method, params, signal);
}

/** For methods outside the table, which the host answers itself. */
export function request<T>(method: string, params: unknown, signal?: AbortSignal): Promise<T> {
  if (connection.value === "lost") {
    return Promise.reject(new Failure(t("The server is not reachable."), "disconnected"));
  }
  const id = ++lastId;
  signal?.addEventListener("abort", () => {
    if (waiting.has(id)) send({ jsonrpc: "2.0", method: "$/cancelRequest", params: { id } });
  });
  return new Promise((resolve, reject) => {
    waiting.set(id, (reply) => {
      waiting.delete(id);
      if (!reply) {
        const advice = t("The connection broke. History shows whether a change was saved.");
        reject(new Failure(advice, "disconnected"));
      } else if (reply.error) {
        const { message, data } = reply.error;
        reject(new Failure(message, data?.kind, data));
      } else resolve(reply.result as T);
    });
    send({ jsonrpc: "2.0", id, method, params });
  });
}

function send(message: Message): void {
  if (connection.value === "open") transport.send(message);
  else unsent.push(message);
}

function opened(): void {
  connection.set("open");
  for (const message of unsent.splice(0)) send(message);
  // Whatever changed before the subscription began would otherwise be missed.
  call("memory.subscribe", {}).then(refresh, refresh);
}

function closed(): void {
  connection.set("lost");
  unsent = [];
  for (const settle of waiting.values()) settle(null);
}

function received(message: Message): void {
  if (message.method === "memory.changed") {
    changes.set((message.params as Notifications["memory.changed"]).tier);
  } else if (message.method === "turns.changed") {
    changes.set("turns");
  } else if (message.method === "agent.changed") {
    changes.set("agent");
  } else if (message.method === "host/navigate") {
    navigate((message.params as { route: string }).route);
  } else if (!message.method && message.id !== undefined) {
    waiting.get(message.id)?.(message);
  }
}
