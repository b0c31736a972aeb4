import { randomUUID } from "node:crypto";
import { inputOf, type SessionEvent, textOf } from "./dsh.ts";

const EDITORS = ["write", "edit"];
const READER = "read";
const MOST_ITEMS = 1_000; // the protocol's limit on a list

/** A prompt, and what the agent has said and done about it. */
export class Exchange {
  readonly id = randomUUID();
  readonly prompt: string;
  answer = "";
  readonly files = new Set<string>();
  /** Read or edited, and not yet looked up in memory. */
  readonly touched = new Set<string>();
  readonly toolCounts: Record<string, number> = {};
  readonly toolResults: string[] = [];
  readonly #calls = new Map<string, { name: string; arguments: string }>();

  constructor(prompt: string) {
    this.prompt = prompt;
  }

  add(event: SessionEvent): void {
    if (event.type === "assistant/message") {
      this.answer = textOf(event.data.message.content) || this.answer;
    } else if (event.type === "tool/call") {
      this.#calls.set(event.data.callId, event.data);
    } else if (event.type === "tool/result") {
      const [result] = event.data.message.content;
      if (result?.type !== "tool-result") return;
      const call = this.#calls.get(result.toolCallId);
      if (!call) return;
      this.#calls.delete(result.toolCallId);
      this.toolCounts[call.name] = (this.toolCounts[call.name] ?? 0) + 1;
      if (result.isError) return;
      if (this.toolResults.length < MOST_ITEMS) this.toolResults.push(textOf(result.content));
      const edits = EDITORS.includes(call.name);
      if (!edits && call.name !== READER) return;
      const path = (inputOf(call) as { file_path: string }).file_path;
      this.touched.add(path);
      if (edits && this.files.size < MOST_ITEMS) this.files.add(path);
    }
  }
}
