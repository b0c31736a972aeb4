import { Plus } from "lucide-preact";
import { t } from "../../language/text.ts";
import { Button } from "../../ui/Button.tsx";
import { Page, type PageProps, Tabs } from "../../ui/layout.tsx";
import { Entities } from "./Entities.tsx";
import { Graph } from "./Graph.tsx";
import { Manage } from "./Manage.tsx";
import { Memories } from "./Memories.tsx";
import { saveToMemory } from "./SaveForm.tsx";

export function SpacesPage({ path: [tab], search }: PageProps) {
  return (
    <Page
      title={t("Spaces")}
      about={t("Long-term memories, recalled when they are relevant.")}
      actions={
        <Button
          icon={Plus}
          tone="primary"
          writes
          label={t("Save to memory")}
          onClick={saveToMemory}
        />
      }
    >
      <Tabs
        label={t("Spaces")}
        base={["spaces"]}
        tabs={{
          "": t("Memories"),
          graph: t("Graph"),
          entities: t("Entities"),
          manage: t("Manage"),
        }}
        current={tab}
        search={{ space: search.space }}
      />
      {tab === "graph" && <Graph search={search} />}
      {tab === "entities" && <Entities search={search} />}
      {tab === "manage" && <Manage />}
      {!tab && <Memories search={search} />}
    </Page>
  );
}
