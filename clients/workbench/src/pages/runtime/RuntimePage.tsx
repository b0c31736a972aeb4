import { Plus } from "lucide-preact";
import type { RuntimeList, Usage } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { bytes } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { Button } from "../../ui/Button.tsx";
import { Loaded, Problems } from "../../ui/feedback.tsx";
import { Meter, Page, type PageProps, Tabs } from "../../ui/layout.tsx";
import { EntryForm } from "./EntryForm.tsx";
import { EntryList } from "./EntryList.tsx";
import { MovedOut } from "./MovedOut.tsx";

export function RuntimePage({ path: [tab], search }: PageProps) {
  const query = useQuery("runtime.list", {});
  return (
    <Page
      title={t("Runtime")}
      about={t("Short entries that your agent sees in every turn.")}
      actions={
        <Button
          icon={Plus}
          tone="primary"
          writes
          label={t("Add entry")}
          onClick={() => show(<EntryForm />)}
        />
      }
    >
      <Loaded query={query}>
        {(list) => (
          <>
            <Problems problems={list.problems} />
            <Room list={list} />
            <Tabs
              label={t("Entries")}
              base={["runtime"]}
              tabs={{ "": t("In every turn"), moved: t("Moved out") }}
              current={tab}
            />
            {tab === "moved" ? (
              <MovedOut inUse={list.entries} />
            ) : (
              <EntryList list={list} search={search} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Room({ list: { usage, personalUsage } }: { list: RuntimeList }) {
  const parts: [string, Usage | null | undefined][] = [
    [term("memory"), usage.memory],
    [term("user"), usage.user],
    [t("Facts for all projects"), personalUsage?.used ? personalUsage : null],
  ];
  return (
    <div class="pair">
      {parts.map(
        ([label, room]) =>
          room && (
            <div key={label} class="card padded stack tight">
              <div class="cluster">
                <strong class="grow">{label}</strong>
                <span class="muted">{`${bytes(room.used)} / ${bytes(room.limit)}`}</span>
              </div>
              <Meter class="runtime" label={label} value={room.used} max={room.limit} />
            </div>
          ),
      )}
    </div>
  );
}
