import { useEffect, useState } from "preact/hooks";
import { changes, Failure, refresh, request } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { toast } from "../../shell/toast.ts";
import { Button } from "../../ui/Button.tsx";
import { Check, FormDialog } from "../../ui/forms.tsx";
import { Badge, Row } from "../../ui/layout.tsx";
import { whatIsKept } from "./Learn.tsx";

/** One that is installed on the server's machine. */
interface Agent {
  id: string;
  connected: boolean;
  /** What connecting it edits. */
  files: string[];
}

const NAMES: Record<string, string> = {
  "claude-code": "Claude Code",
  codex: "Codex",
  cursor: "Cursor",
  vscode: "VS Code",
  copilot: "Copilot CLI",
  gemini: "Gemini CLI",
  opencode: "OpenCode",
  dsh: "DeepSeek Harness",
  "claude-desktop": "Claude Desktop",
  zed: "Zed",
  windsurf: "Windsurf",
};

const nameOf = ({ id }: Agent) => NAMES[id] ?? id;

/** Only a local browser's host can connect agents. Any other refuses, and then none is listed. */
function installed(): Promise<Agent[]> {
  return request<{ agents: Agent[] }>("host/agents", {}).then(
    ({ agents }) => agents,
    () => [],
  );
}

export function Agents() {
  const [agents, setAgents] = useState<Agent[]>([]);
  useEffect(() => {
    const read = () => installed().then(setAgents);
    read();
    return changes.subscribe((topic) => topic || read());
  }, []);
  if (agents.length === 0) return null;
  return (
    <div class="card list">
      {agents.map((agent) => (
        <Row
          key={agent.id}
          actions={
            agent.connected ? (
              <Badge tone="good">{t("Connected")}</Badge>
            ) : (
              <Button
                tone="primary"
                writes
                label={t("Connect")}
                onClick={() => show(<ConnectDialog agent={agent} />)}
              />
            )
          }
        >
          <strong>{nameOf(agent)}</strong>
        </Row>
      ))}
    </div>
  );
}

function ConnectDialog({ agent }: { agent: Agent }) {
  const name = nameOf(agent);
  const settings = useQuery("settings.get", {}).data?.settings;
  const rules = settings?.sessions as { capture: boolean } | undefined;
  const connect = async (sessions: boolean) => {
    await request("host/connectAgent", { id: agent.id, sessions }).finally(refresh);
    if (!(await installed()).some(({ id, connected }) => id === agent.id && connected)) {
      throw new Failure(t("It is not connected. Run the command on this page to see why."));
    }
    const next =
      agent.id === "codex"
        ? t("Start Codex, and trust the new hooks in /hooks.")
        : t("Start a new session in {name}, and it will have memory.", { name });
    toast({ text: t("Connected"), details: [next] });
  };
  return (
    <FormDialog
      title={t("Connect {name}", { name })}
      action={t("Connect")}
      onSubmit={(form) => connect(form.has("sessions"))}
    >
      <p>{t("Memory is added to these files, and a backup is kept beside each.")}</p>
      <pre>{agent.files.join("\n")}</pre>
      {rules && (
        <Check
          name="sessions"
          label={t("Keep conversations with my agents, and read those on disk")}
          initial={rules.capture}
        />
      )}
      <p class="muted">{whatIsKept()}</p>
    </FormDialog>
  );
}
