/** The parts of DeepSeek Harness 0.1.0-rc.8 that the plugin uses. It imports nothing of DSH. */

export type Block =
  | { type: "text" | "reasoning"; text: string }
  | { type: "tool-call"; id: string; name: string; arguments: string }
  | { type: "tool-result"; toolCallId: string; content: Block[]; isError?: boolean };

export interface Message {
  id: string;
  role: "user" | "assistant";
  content: Block[];
  source: { kind: string; [field: string]: unknown };
}

export interface ModelChoice {
  provider?: string;
  model?: string;
}

export type Chunk =
  | { type: "block-end"; block: Block }
  | {
      type: "finish";
      reason: { kind: string; failure?: { message: string } };
      replayState?: unknown;
    };

export type SessionEvent =
  | { type: "assistant/message" | "tool/result"; data: { message: Message } }
  | { type: "tool/call"; data: { callId: string; name: string; arguments: string } }
  | { type: "turn/end" };

export type Decision = { kind: "reject" } | { kind: "enter"; messages: Message[] };

export interface Agent {
  id: string;
  options: ModelChoice;
  session: {
    header: { cwd?: string; parentSession?: string; origin?: "subagent" };
    /** What the model's context now holds. */
    deriveMessages(): Message[];
    requestHeader(): { config: ModelChoice } | undefined;
  };
}

interface Caller {
  agent: Agent;
  signal: AbortSignal;
}

interface Events {
  "agent/created"(event: { agent: Agent }): void;
  "agent/disposed"(event: { agent: Agent }): void;
  "agent/pre-step"(event: Caller, next: () => Promise<Decision>): Promise<Decision>;
  "session/event"(session: { id: string }, event: SessionEvent): void;
}

export interface Context {
  on<E extends keyof Events>(name: E, listener: Events[E]): void;
  effect(start: () => () => Promise<void>): void;
  logger: { warn(format: string, ...values: unknown[]): void };
  llm: { stream(request: object): AsyncIterable<Chunk> };
  tools: {
    register(tool: {
      name: string;
      description: string;
      parameters: object;
      output: { schema: object; render(input: unknown, value: string): Block[] };
      execute(input: unknown, caller: Partial<Caller>): Promise<string>;
    }): void;
  };
  commands: {
    register(command: {
      name: string;
      description: string;
      input: { hint: string };
      handler(
        call: Caller & { rawInput: string },
      ): Promise<{ kind: "success" | "error"; text: string }>;
    }): void;
  };
}

export const PLUGIN_SOURCE = { kind: "plugin", plugin: "mnemon-server" };

export function textOf(blocks: Block[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

/** A tool call's input. What is not JSON stays text, for the tool to refuse. */
export function inputOf(call: { arguments: string }): unknown {
  try {
    return JSON.parse(call.arguments);
  } catch {
    return call.arguments;
  }
}
