// Headless DSH takes one prompt. This plugin types `lines` after its answer: slash
// commands, whose results it prints, and further prompts.
export const inject = ["commands"];

export function apply(ctx, { lines }) {
  ctx.on("agent/created", ({ agent }) => {
    if (agent.session.header.origin) return;
    const whenIdle = agent.whenIdle.bind(agent);
    agent.whenIdle = async () => {
      await whenIdle();
      const asked = agent.session.events.some(({ type }) => type === "turn/end");
      for (const text of asked ? lines.splice(0) : []) {
        if (text.startsWith("/")) {
          const done = await ctx.commands.execute(agent, text, [], new AbortController().signal);
          console.log(`${done.result.kind}: ${done.result.text}`);
        } else {
          const content = [{ type: "text", text }];
          agent.followup({ id: crypto.randomUUID(), role: "user", content, source: { kind: "user" } });
          await whenIdle();
        }
      }
    };
  });
}
