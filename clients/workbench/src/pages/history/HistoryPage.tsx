import { History } from "lucide-preact";
import type { ListHistoryParams } from "mnemon-client/protocol";
import { t } from "../../language/text.ts";
import { navigate, refine } from "../../shell/route.ts";
import { Button } from "../../ui/Button.tsx";
import { Empty, Notice, Paged } from "../../ui/feedback.tsx";
import { Select, termOptions } from "../../ui/forms.tsx";
import { LayerFilter, layerIn } from "../../ui/layers.tsx";
import { Page, type PageProps } from "../../ui/layout.tsx";
import { Operation } from "./Operation.tsx";

export function HistoryPage({ search }: PageProps) {
  const { id, sessionId, turnId, runId } = search;
  const tier = search.tier as ListHistoryParams["tier"];
  const params = { tier, layer: layerIn(search), id, sessionId, turnId, runId, limit: 30 };
  return (
    <Page
      title={t("History")}
      about={t("Every change, who made it, and a way to take it back.")}
      actions={
        <>
          <LayerFilter search={search} />
          <Select
            label={t("Show")}
            value={search.tier}
            options={[["", t("All changes")], ...termOptions(["runtime", "documents", "spaces"])]}
            onChange={(chosen) => refine({ tier: chosen })}
          />
        </>
      }
    >
      {(id || sessionId || runId) && (
        <Notice
          title={
            id ? t("Only the changes to one record") : t("Only the changes of one session or run")
          }
          actions={<Button label={t("Show all changes")} onClick={() => navigate("/history")} />}
        />
      )}
      <div class="card list timeline">
        <Paged method="history.list" params={params}>
          {({ items }, isFirst) =>
            isFirst && items.length === 0 ? (
              <Empty
                icon={History}
                title={t("No changes yet")}
                advice={t("Save something, and it will be listed here with an Undo.")}
              />
            ) : (
              items.map((item) => <Operation key={item.id} item={item} />)
            )
          }
        </Paged>
      </div>
    </Page>
  );
}
