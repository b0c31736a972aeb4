/** All that the workbench needs from its host. */
export interface Transport {
  open(listener: Listener): void;
  send(message: Message): void;
  /** Show another project, at this route. No other tab or window follows. */
  openProject(id: string, href: string): unknown;
  packs: PackFiles;
}

export interface Listener {
  /** Also after the server restarts: everything is then read again. */
  opened(): void;
  closed(): void;
  received(message: Message): void;
}

/** A JSON-RPC request, reply or notification. */
export interface Message {
  jsonrpc: "2.0";
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: { kind?: string } & Record<string, unknown> };
}

/** A page never makes up a path: `path` is whatever the host will accept for the user's choice. */
export interface PackFile {
  path: string;
  name: string;
}

/** Choosing gives null if the user backs out. */
export interface PackFiles {
  chooseSource(): Promise<PackFile | null>;
  chooseTarget(name: string): Promise<PackFile | null>;
  /** Hand a finished export to the user. */
  deliver(file: PackFile): void;
}
