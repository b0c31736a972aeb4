import { Waypoints } from "lucide-preact";
import type { GraphParams } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { refine, type Search } from "../../shell/route.ts";
import { Empty, Loaded, Problems } from "../../ui/feedback.tsx";
import { Select, termOptions } from "../../ui/forms.tsx";
import { LINK_TYPES } from "./actions.tsx";
import { CATEGORIES, Filters, filterOf } from "./filters.tsx";
import { GraphCanvas } from "./GraphCanvas.tsx";

const NODES = 120;

export function Graph({ search }: { search: Search }) {
  const edge = search.edge as GraphParams["edge"];
  const params = { ...filterOf(search), spaceId: search.space, edge, limit: NODES };
  return (
    <>
      <Filters search={search}>
        <Select
          label={t("Links")}
          value={search.edge}
          options={[["", t("All links")], ...termOptions(LINK_TYPES)]}
          onChange={(chosen) => refine({ edge: chosen })}
        />
      </Filters>
      <Picture key={JSON.stringify(params)} params={params} />
    </>
  );
}

function Picture({ params }: { params: GraphParams }) {
  return (
    <Loaded query={useQuery("memories.graph", params)}>
      {(graph) => (
        <div class="card list">
          <Problems problems={graph.problems} />
          {graph.nodes.length ? (
            <>
              <GraphCanvas graph={graph} />
              <div class="caption meta">
                <span class="grow">
                  {t("The newest {count} of {total}", {
                    count: graph.nodes.length,
                    total: graph.total,
                  })}
                </span>
                {CATEGORIES.map((category) => (
                  <span key={category}>
                    <span class="dot" data-category={category} /> {term(category)}
                  </span>
                ))}
              </div>
            </>
          ) : (
            <Empty
              icon={Waypoints}
              title={t("Nothing to draw")}
              advice={t("Save a few memories, and their links will appear here.")}
            />
          )}
        </div>
      )}
    </Loaded>
  );
}
