// Written by `mnemon-server setup opencode`, which replaces any change to it.
// OpenCode's hooks are functions. These pass its events on to `mnemon-server hook opencode`.
import { execFile } from "node:child_process";

const HOOK = [];
const FILE_TOOLS = [];

export const MnemonServer = async ({ directory }) => {
  const wakes = new Map();
  const parents = new Map();
  const answers = new Map();
  const running = new Set();

  /** Resolves to the text to add. Memory never fails a turn. */
  function send(name, sessionID, fields) {
    const parent = parents.get(sessionID);
    const ids = parent ? { session_id: parent, agent_id: sessionID } : { session_id: sessionID };
    const sent = new Promise((resolve) => {
      const options = { timeout: 10_000, windowsHide: true };
      const hook = execFile(HOOK[0], HOOK.slice(1), options, (_, output) => resolve(output));
      hook.stdin.on("error", () => {});
      hook.stdin.end(JSON.stringify({ hook_event_name: name, cwd: directory, ...ids, ...fields }));
    })
      .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
      .catch(() => "")
      .finally(() => running.delete(sent));
    running.add(sent);
    return sent;
  }

  function wake(sessionID) {
    if (!wakes.has(sessionID)) wakes.set(sessionID, send("SessionStart", sessionID));
    return wakes.get(sessionID);
  }

  return {
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = sessionID && (await wake(sessionID));
      if (text) system.push(text);
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      await wake(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const text = prompt && (await send("UserPromptSubmit", sessionID, { prompt }));
      if (!text) return;
      const id = `${parts.at(-1).id}m`; // parts are ordered by id
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.after"({ tool, sessionID, args }, result) {
      if (!FILE_TOOLS.includes(tool)) return;
      const text = await send("PostToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (text) result.output += `\n\n${text}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      answers.set(sessionID, text);
    },

    async event({ event: { type, properties } }) {
      const sessionID = properties?.sessionID;
      if (type === "session.created" && properties.info.parentID) {
        parents.set(properties.info.id, properties.info.parentID);
      } else if (type === "session.compacted") {
        wakes.delete(sessionID);
      } else if (type === "session.idle" && answers.has(sessionID)) {
        send("Stop", sessionID, { last_assistant_message: answers.get(sessionID) });
        answers.delete(sessionID);
      }
    },

    async dispose() {
      await Promise.all(running);
    },
  };
};
