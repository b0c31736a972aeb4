import { ChevronsUpDown, FolderGit2 } from "lucide-preact";
import { t } from "../../language/text.ts";
import { Dialog, show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { ProjectList } from "./ProjectList.tsx";

/** Names the project that every page shows. The scopes with a single root have none. */
export function Switcher() {
  const status = useSession().status.data;
  if (!status?.personalRoot) return null;
  const name = status.project?.name ?? t("No project");
  const open = () =>
    show(
      <Dialog title={t("Switch project")}>
        <ProjectList />
      </Dialog>,
    );
  return (
    <button
      type="button"
      class="switcher"
      aria-label={t("Project: {name}", { name })}
      aria-haspopup="dialog"
      title={status.workspace ?? undefined}
      onClick={open}
    >
      <FolderGit2 />
      <span class="grow">{name}</span>
      <ChevronsUpDown />
    </button>
  );
}
