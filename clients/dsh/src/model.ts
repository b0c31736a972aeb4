import { randomUUID } from "node:crypto";
import type { ServerRequests } from "mnemon-client";
import type { Agent, Block, Context, Message } from "./dsh.ts";
import { inputOf, PLUGIN_SOURCE, textOf } from "./dsh.ts";

type Request = ServerRequests["model.complete"]["params"];
type Reply = ServerRequests["model.complete"]["result"];

/** Answers `model.complete` with the model that `agent` last used. */
export async function complete(
  llm: Context["llm"],
  agent: Agent,
  request: Request,
  signal: AbortSignal,
): Promise<Reply> {
  const { provider, model } = agent.session.requestHeader()?.config ?? agent.options;
  const system = request.messages.filter(({ role }) => role === "system");
  const chunks = llm.stream({
    provider,
    model,
    system: system.map(({ content }) => content).join("\n\n"),
    messages: request.messages.filter(({ role }) => role !== "system").map(toDsh),
    tools: request.tools?.map(({ name, description, inputSchema }) => ({
      name,
      description,
      parameters: inputSchema,
    })),
    maxTokens: request.maxTokens ?? undefined,
    signal,
  });
  const content: Block[] = [];
  for await (const chunk of chunks) {
    if (chunk.type === "block-end") content.push(chunk.block);
    if (chunk.type !== "finish") continue;
    if (chunk.reason.failure) throw new Error(chunk.reason.failure.message);
    const calls = content.filter((block) => block.type === "tool-call");
    const source = { kind: "model", provider, model, replayState: chunk.replayState };
    return {
      content: textOf(content),
      toolCalls: calls.map((call) => ({ id: call.id, name: call.name, input: inputOf(call) })),
      // The server hands this back, and a thinking model needs its message exactly as it was.
      reasoning: { content, source },
      truncated: chunk.reason.kind === "max-tokens",
    };
  }
  throw new Error("The model's reply broke off.");
}

function toDsh(message: Request["messages"][number]): Message {
  const id = randomUUID();
  const content: Block[] = [{ type: "text", text: message.content }];
  if (message.toolCallId) {
    const { toolCallId } = message;
    const source = { kind: "tool", callId: toolCallId };
    return { id, role: "user", content: [{ type: "tool-result", toolCallId, content }], source };
  }
  const role = message.role === "assistant" ? "assistant" : "user";
  return { id, role, content, source: PLUGIN_SOURCE, ...message.reasoning };
}
