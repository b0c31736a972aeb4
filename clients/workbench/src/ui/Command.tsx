import { Copy } from "lucide-preact";
import { t } from "../language/text.ts";
import { useSession } from "../shell/session.ts";
import { toast } from "../shell/toast.ts";
import { Button } from "./Button.tsx";

/** A subcommand of `mnemon-server`, spelt so that any terminal runs it on this root and project. */
export function Command({ words }: { words: string }) {
  const { commandLine } = useSession();
  if (commandLine === null) return <p class="muted">{t("The demo gives no commands.")}</p>;
  if (!commandLine) return null;
  const line = `${commandLine.before} ${words} ${commandLine.after}`.trim();
  const copy = async () => {
    await navigator.clipboard.writeText(line);
    toast({ text: t("Copied") });
  };
  return (
    <div class="command">
      <code class="grow">{line}</code>
      <Button icon={Copy} bare label={t("Copy the command")} onClick={copy} />
    </div>
  );
}
