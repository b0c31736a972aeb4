import { randomUUID } from "node:crypto";
import {
  type MnemonClient,
  type Params,
  RequestError,
  type Result,
  type Turn,
} from "mnemon-client";
import { type Agent, type Message, PLUGIN_SOURCE, type SessionEvent, textOf } from "./dsh.ts";
import { Exchange } from "./exchange.ts";

/** Begins the id of a message that holds a whole Wake. */
const WAKE_ID = "mnemon-wake-";
const WAKE_CHARACTERS = 10_000;
const PATIENCE_MILLISECONDS = 15_000;

/** One DSH session's turns with memory. A failure is logged, and never fails DSH's turn. */
export class Conversation {
  turn: Turn | undefined;
  readonly #agent: Agent;
  readonly #server: () => Promise<MnemonClient>;
  readonly #warn: (error: unknown) => void;
  readonly #parent: Conversation | undefined;
  #exchange: Exchange | undefined;
  #summary: Result<"turn.end"> | undefined;
  #sentWake = false;
  /** DSH does not wait for the listeners of its events, so their work is kept in order here. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    agent: Agent,
    server: () => Promise<MnemonClient>,
    warn: (error: unknown) => void,
    parent?: Conversation,
  ) {
    this.#agent = agent;
    this.#server = parent ? parent.#server : server;
    this.#warn = warn;
    this.#parent = parent;
    // At once, since a child in the background may first run after its parent's turn.
    void this.#inOrder(() => this.#delegate());
  }

  /** The message that joins those entering the next step, if any. */
  async beforeStep(entering: Message[], signal: AbortSignal): Promise<Message | undefined> {
    const typed = entering.filter(({ source }) => source.kind === "user");
    const prompt = textOf(typed.flatMap(({ content }) => content));
    // Compaction and rewinding take messages out of the context, in this process or an earlier one.
    const hasWake = this.#agent.session.deriveMessages().some(({ id }) => id.startsWith(WAKE_ID));
    const lostWake = this.#sentWake && !hasWake;
    const goesOn = this.#exchange && !prompt;
    if (goesOn && !lostWake) return recalled(await this.#inOrder(() => this.#aboutFiles(signal)));
    if (!goesOn && entering.length === 0) return undefined;

    if (!goesOn) this.#endExchange();
    this.#exchange ??= new Exchange(prompt);
    const exchange = this.#exchange;
    const wake = await this.#inOrder(() => this.#begin(exchange, !hasWake, signal));
    // Second, so that a prompt is no evidence for itself.
    const recorded = prompt ? await this.#inOrder(() => this.#record(exchange, { prompt })) : null;
    const text = [wake, recorded?.receipt].filter(Boolean).join("\n\n");
    this.#sentWake = hasWake || Boolean(wake);
    return recalled(text, wake && !hasWake ? WAKE_ID : "");
  }

  observe(event: SessionEvent): void {
    if (event.type === "turn/end") this.#endExchange();
    else this.#exchange?.add(event);
  }

  /** Of the last turn that DSH has ended. */
  summary(): Promise<Result<"turn.end"> | undefined> {
    return this.#inOrder(async () => this.#summary);
  }

  /** The subagent's View goes. A session keeps its idle review, which outlasts its agent. */
  async close(): Promise<void> {
    this.#endExchange();
    await this.#inOrder(async () => {
      if (!this.#parent) return;
      await (await this.#server()).request("view.release", { sessionId: this.#agent.id });
    });
  }

  get #isSubagent(): boolean {
    return this.#agent.session.header.origin === "subagent";
  }

  async #begin({ id, prompt }: Exchange, whole: boolean, cancelled: AbortSignal): Promise<string> {
    const former = this.turn;
    this.turn = undefined;
    await former?.[Symbol.asyncDispose]();
    await this.#delegate();
    this.turn = await this.#compile(cancelled, {
      turnId: `${id}/${randomUUID()}`, // the first part leads the workbench to its prompt
      prompt: prompt || undefined,
      wake: whole ? "full" : "changes",
      handoff: whole && !this.#isSubagent,
    });
    return this.turn.wake.text;
  }

  /** What cites the files of the last step. It takes a turn of its own, so ours keeps its View. */
  async #aboutFiles(cancelled: AbortSignal): Promise<string> {
    const touched = [...(this.#exchange?.touched ?? [])];
    this.#exchange?.touched.clear();
    if (!this.turn) return "";
    const server = await this.#server();
    const cited = await Promise.all(touched.map((path) => isCited(server, path, cancelled)));
    const files = touched.filter((_, index) => cited[index]);
    if (files.length === 0) return "";
    const turn = await this.#compile(cancelled, { files, wake: "changes", handoff: false });
    await turn.end();
    return turn.wake.text;
  }

  async #compile(cancelled: AbortSignal, params: Partial<Params<"view.compile">>): Promise<Turn> {
    return (await this.#server()).beginTurn(
      {
        ...params,
        sessionId: this.#agent.id,
        budget: { maxProjectionCharacters: WAKE_CHARACTERS },
        persistSession: true,
      },
      { signal: withPatience(cancelled) },
    );
  }

  async #delegate(): Promise<void> {
    if (!this.#parent?.turn) return;
    const { sessionId, turnId } = this.#parent.turn;
    const childSessionId = this.#agent.id;
    await (await this.#server()).request("view.delegate", { sessionId, turnId, childSessionId });
  }

  #endExchange(): void {
    const exchange = this.#exchange;
    this.#exchange = undefined;
    if (!exchange) return;
    const { prompt, answer, files, toolCounts, toolResults } = exchange;
    if (this.#parent) {
      // A subagent's edits are its parent's. Its prompt and its answer are not.
      for (const file of files) this.#parent.#exchange?.files.add(file);
    }
    void this.#inOrder(() => this.#record(exchange, { answer, files: [...files] }));
    void this.#inOrder(async () => {
      const turn = this.turn;
      this.turn = undefined;
      const report = { userText: prompt, assistantText: answer, toolCounts, toolResults };
      this.#summary = await turn?.end(this.#isSubagent ? {} : report);
    });
  }

  async #record(exchange: Exchange, part: { prompt?: string; answer?: string; files?: string[] }) {
    if (this.#isSubagent) return undefined;
    // An agent may go on by itself, as when a job ends. That adds to the latest exchange.
    const turnId = exchange.prompt ? exchange.id : undefined;
    const params = { sessionId: this.#agent.id, turnId, ...part };
    return (await this.#server()).request("sessions.record", params);
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T | undefined> {
    const done = this.#queue.then(work).catch((error) => {
      const kind = error instanceof RequestError && error.kind;
      // Read-only mode and an excluded folder are the user's choice.
      if (kind !== "readOnly" && kind !== "notPermitted") this.#warn(error);
      return undefined;
    });
    this.#queue = done;
    return done;
  }
}

function recalled(text: string | undefined, idPrefix = ""): Message | undefined {
  if (!text) return undefined;
  return {
    id: idPrefix + randomUUID(),
    role: "user",
    content: [{ type: "text", text }],
    source: { ...PLUGIN_SOURCE, form: "recall" },
  };
}

/** A file outside the workspace is refused, and so is not cited. */
async function isCited(server: MnemonClient, sourcePath: string, cancelled: AbortSignal) {
  const options = { signal: withPatience(cancelled) };
  const pages = await Promise.allSettled([
    server.request("memories.list", { sourcePath, limit: 1 }, options),
    server.request("documents.list", { sourcePath, limit: 1 }, options),
  ]);
  return pages.some((page) => page.status === "fulfilled" && page.value.items.length > 0);
}

function withPatience(cancelled: AbortSignal): AbortSignal {
  return AbortSignal.any([cancelled, AbortSignal.timeout(PATIENCE_MILLISECONDS)]);
}
