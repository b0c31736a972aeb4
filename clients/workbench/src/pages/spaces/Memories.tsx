import { Boxes, SearchX, Sparkles } from "lucide-preact";
import type { ListMemoriesParams, Recalled, RecallParams } from "mnemon-client/protocol";
import { call } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { refine, type Search } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Empty, Loaded, Paged, Problems } from "../../ui/feedback.tsx";
import { SearchBox, Select, termOptions } from "../../ui/forms.tsx";
import { Meter } from "../../ui/layout.tsx";
import { Ask } from "./Ask.tsx";
import { Filters, filterOf, isFiltered } from "./filters.tsx";
import { MemoryRow } from "./MemoryRow.tsx";
import { keyOf } from "./memory.ts";
import { SelectAll, Selectable } from "./Selection.tsx";

const PAGE = 30;
const MOST_SELECTED = 1_000;
const REASONS_SHOWN = 3;

export function Memories({ search }: { search: Search }) {
  const { agent } = useSession();
  const query = search.q?.trim();
  // Recall never returns what is expired or retired, so those are searched by their words.
  const recalls = query && !search.state;
  return (
    <>
      <div class="stack tight">
        <div class="toolbar large">
          <SearchBox
            label={search.state ? t("Search by words") : t("Recall anything")}
            value={search.q}
            onInput={(q) => refine({ q })}
          />
          {recalls && agent?.model && (
            <Button
              icon={Sparkles}
              label={t("Ask the agent")}
              onClick={() => show(<Ask params={recallParams(query, search)} />)}
            />
          )}
        </div>
        <Filters search={search}>
          <Select
            label={t("Show")}
            value={search.state}
            options={[["", term("current")], ...termOptions(["expired", "retired", "pruned"])]}
            onChange={(state) => refine({ state })}
          />
        </Filters>
      </div>
      <Selectable of={JSON.stringify({ ...search, weak: undefined })}>
        {recalls ? <Recall query={query} search={search} /> : <Browse search={search} />}
      </Selectable>
    </>
  );
}

function recallParams(query: string, search: Search): RecallParams {
  return {
    ...filterOf(search),
    query,
    mode: search.mode as RecallParams["mode"],
    spaceIds: search.space ? [search.space] : undefined,
    policy: search.weak ? "exhaustive-v1" : undefined,
    limit: search.weak ? PAGE : undefined,
  };
}

function Recall({ query, search }: { query: string; search: Search }) {
  const found = useQuery("recall", { ...recallParams(query, search), explain: true });
  const widen = !search.weak && (
    <Button label={t("Show weaker matches")} onClick={() => refine({ weak: "1" })} />
  );
  return (
    <section class="card list" aria-label={t("Results")} aria-busy={found.pending}>
      <Loaded query={found}>
        {({ results, problems }) => (
          <>
            <Problems problems={problems} />
            <div class="caption cluster">
              <p class="grow" role="status">
                {t("{count} result|{count} results, best first", { count: results.length })}
              </p>
              {results.length > 1 && (
                <SelectAll label={t("Select all")} all={async () => results} />
              )}
            </div>
            {results.map((memory) => (
              <MemoryRow key={keyOf(memory)} memory={memory} below={<Why memory={memory} />} />
            ))}
            {results.length === 0 ? (
              <Empty
                icon={SearchX}
                title={t("Nothing matches")}
                advice={t("Try other words, or clear the filters.")}
              >
                {widen}
              </Empty>
            ) : (
              widen && <div class="more">{widen}</div>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}

function Why({ memory: { score, relevance, explain } }: { memory: Recalled }) {
  const reasons = Object.entries(explain ?? {}).filter(([, share]) => share > 0);
  const whole = reasons.reduce((sum, [, share]) => sum + share, 0);
  const largest = reasons
    .map(([signal, share]) => ({ signal, percent: Math.round((100 * share) / whole) }))
    .filter(({ percent }) => percent > 0)
    .sort((one, other) => other.percent - one.percent)
    .slice(0, REASONS_SHOWN);
  return (
    <div class="meta why">
      <Meter label={t("Score")} value={score} max={1} class={relevance} />
      <strong>{`${term(relevance)} · ${score.toFixed(2)}`}</strong>
      {largest.map(({ signal, percent }) => (
        <span
          key={signal}
          title={t("Each signal's share of the ranking")}
        >{`${term(signal)} ${percent}%`}</span>
      ))}
    </div>
  );
}

function Browse({ search }: { search: Search }) {
  const params: ListMemoriesParams = {
    ...filterOf(search),
    spaceId: search.space,
    state: search.state as ListMemoriesParams["state"],
    containing: search.q?.trim() || undefined,
  };
  const all = async () => (await call("memories.list", { ...params, limit: MOST_SELECTED })).items;
  return (
    <div class="card list">
      <Paged method="memories.list" params={{ ...params, limit: PAGE }}>
        {({ items, total, problems }, isFirst) => (
          <>
            {isFirst && <Problems problems={problems} />}
            {isFirst && total > 0 && (
              <div class="caption cluster">
                <p class="grow">
                  {t("{count} memory|{count} memories, newest first", { count: total })}
                </p>
                <SelectAll
                  label={
                    total > MOST_SELECTED
                      ? t("Select the newest {count}", { count: MOST_SELECTED })
                      : t("Select all")
                  }
                  all={all}
                />
              </div>
            )}
            {items.map((memory) => (
              <MemoryRow key={keyOf(memory)} memory={memory} />
            ))}
            {total === 0 && <NoMemories search={search} />}
          </>
        )}
      </Paged>
    </div>
  );
}

function NoMemories({ search }: { search: Search }) {
  const { spaces } = useSession();
  const hidden = spaces.filter(({ active, count }) => !active && count !== 0);
  if (isFiltered(search) || search.state) {
    const advice = t("Try other words, or clear the filters.");
    return <Empty icon={SearchX} title={t("Nothing matches")} advice={advice} />;
  }
  if (search.space || hidden.length === 0) {
    const advice = t("Choose Save to memory, or let your agent save what it learns.");
    return <Empty icon={Boxes} title={t("No memories yet")} advice={advice} />;
  }
  return (
    <Empty
      icon={Boxes}
      title={t("Your memories are in spaces that are off")}
      advice={t("Agents recall nothing from them. Open one here, or switch it on in Manage.")}
    >
      {hidden.map(({ id, label }) => (
        <Button key={id} label={label} onClick={() => refine({ space: id })} />
      ))}
    </Empty>
  );
}
