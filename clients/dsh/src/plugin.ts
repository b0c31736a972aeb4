import { type ClientOptions, MnemonClient, type Result, type Turn } from "mnemon-client";
import { Conversation } from "./conversation.ts";
import type { Agent, Context } from "./dsh.ts";
import { complete } from "./model.ts";

export const name = "mnemon-server";
export const inject = ["tools", "commands", "llm"];

/** `mnemon-server setup dsh` writes it. */
type Config = Pick<ClientOptions, "command" | "dataDir" | "settings">;

export async function apply(ctx: Context, config: Config = {}): Promise<void> {
  const servers = new Map<string, Promise<MnemonClient>>();
  /** By workspace, the agent whose model is lent. */
  const lenders = new Map<string, Agent>();
  const conversations = new Map<string, Conversation>();
  const tools = new Set<string>();
  let closing: Promise<unknown> | undefined;
  const warn = (error: unknown) => ctx.logger.warn("mnemon-server: %s", messageOf(error));

  function serverIn(workspace: string): Promise<MnemonClient> {
    const server =
      servers.get(workspace) ??
      MnemonClient.start({
        ...config,
        workspace,
        name: "dsh",
        onLog: warn,
        answers: {
          "model.complete"(request, signal) {
            const agent = lenders.get(workspace);
            if (!agent) throw new Error("No session has chosen a model yet.");
            return complete(ctx.llm, agent, request, signal);
          },
        },
      });
    servers.set(workspace, server);
    server.catch(() => servers.delete(workspace));
    return server;
  }

  function conversationOf(agent: Agent): Conversation {
    const { origin, parentSession = "" } = agent.session.header;
    const parent = origin === "subagent" ? conversations.get(parentSession) : undefined;
    const conversation =
      conversations.get(agent.id) ??
      new Conversation(agent, () => serverIn(workspaceOf(agent)), warn, parent);
    conversations.set(agent.id, conversation);
    return conversation;
  }

  function offer(definitions: Turn["tools"]): void {
    for (const { name, description, inputSchema } of definitions) {
      if (tools.has(name)) continue;
      tools.add(name);
      try {
        ctx.tools.register({
          name,
          description,
          parameters: inputSchema,
          output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
          async execute(input, { agent, signal }) {
            const turn = agent && conversationOf(agent).turn;
            if (!turn) throw new Error("Memory is not available in this turn.");
            return (await turn.call(name, input, { signal })).text;
          },
        });
      } catch (error) {
        warn(error); // dsh-mnemon has tools of the same names
      }
    }
  }

  ctx.effect(() => async () => {
    await Promise.all([closing, ...[...conversations.values()].map((each) => each.close())]);
    await Promise.allSettled([...servers.values()].map(async (each) => (await each).close()));
  });
  ctx.on("agent/created", ({ agent }) => void conversationOf(agent));
  ctx.on("agent/disposed", ({ agent }) => {
    closing = Promise.all([closing, conversations.get(agent.id)?.close()]);
    conversations.delete(agent.id);
  });
  ctx.on("session/event", (session, event) => conversations.get(session.id)?.observe(event));
  ctx.on("agent/pre-step", async ({ agent, signal }, next) => {
    const decision = await next();
    if (decision.kind !== "enter") return decision;
    if (!agent.session.header.origin) lenders.set(workspaceOf(agent), agent);
    const conversation = conversationOf(agent);
    const memory = await conversation.beforeStep(decision.messages, signal);
    offer(conversation.turn?.tools ?? []);
    // As a message: in a section of the system prompt, DSH would expand a stored `{{ ... }}`.
    return memory ? { ...decision, messages: [...decision.messages, memory] } : decision;
  });

  try {
    ctx.commands.register({
      name: "mnemon",
      description: "Search or change memory",
      input: { hint: "status | summary | recall QUERY | related ID | remember TEXT | forget ID" },
      async handler({ agent, rawInput: line, signal }) {
        if (line.trim() === "summary") {
          return { kind: "success", text: describe(await conversationOf(agent).summary()) };
        }
        try {
          lenders.set(workspaceOf(agent), agent);
          const server = await serverIn(workspaceOf(agent));
          const { text } = await server.request("command.run", { line }, { signal });
          return { kind: "success", text };
        } catch (error) {
          return { kind: "error", text: messageOf(error) };
        }
      },
    });
    // DSH lists a step's tools before it announces the step, so the first needs them now.
    const server = await serverIn(process.cwd());
    const sessionId = `dsh-tools-${process.pid}`;
    offer((await server.beginTurn({ sessionId, handoff: false })).tools);
    await server.request("view.release", { sessionId });
  } catch (error) {
    warn(error); // or DSH would not start
  }
}

function workspaceOf(agent: Agent): string {
  return agent.session.header.cwd ?? process.cwd();
}

function describe(summary: Result<"turn.end"> | undefined): string {
  if (!summary) return "No turn has ended yet.";
  const lines = [
    ...[...summary.prefetched, ...summary.retrieved].map((each) => `Recalled: ${each.title}`),
    ...summary.writebacks.map((each) => `Saved: ${each.title}`),
  ];
  return lines.join("\n") || "The last turn recalled and saved nothing.";
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
