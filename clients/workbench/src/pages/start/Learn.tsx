import { BookOpenText } from "lucide-preact";
import type { Learned } from "mnemon-client/protocol";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { FormDialog } from "../../ui/forms.tsx";

export function LearnButton() {
  // It agrees to transcripts being read, which only the machine's own user may do.
  if (useSession().isRemote) return null;
  return <Button icon={BookOpenText} writes label={t("Learn from the past")} onClick={ask} />;
}

function ask(): void {
  show(
    <FormDialog
      title={t("Learn from the past")}
      action={t("Learn")}
      // Keywords find everything at once, and the vectors follow in the background.
      onSubmit={() => write("learn", { embed: false }, outcome)}
    >
      <p>
        {t(
          "This reads the project's commits, your agents' transcripts of it, and Claude Code's memory folder. New ones are then read in the background.",
        )}
      </p>
      <p class="muted">{whatIsKept()}</p>
    </FormDialog>,
  );
}

export function whatIsKept(): string {
  return t(
    "Your prompts, the final answers and the names of edited files are kept on this machine, without secrets. Sessions lists and erases them.",
  );
}

function outcome({ commits, exchanges, notes }: Learned): string {
  if (commits + exchanges + notes === 0) return t("Nothing new was found");
  const counts = [
    t("{count} commit|{count} commits", { count: commits }),
    t("{count} exchange|{count} exchanges", { count: exchanges }),
    t("{count} note|{count} notes", { count: notes }),
  ];
  return t("New: {counts}", { counts: counts.join(" · ") });
}
