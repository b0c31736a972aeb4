import { ListFilter, X } from "lucide-preact";
import type { RecallParams } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t } from "../../language/text.ts";
import { refine, type Search } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Field, type Options, Select, splitList, termOptions } from "../../ui/forms.tsx";
import { startOfDay } from "./memory.ts";

export const CATEGORIES = [
  "general",
  "fact",
  "decision",
  "preference",
  "insight",
  "context",
] as const;
export type Category = (typeof CATEGORIES)[number];

const FURTHER = ["tags", "entity", "source", "since", "until", "layer", "mode"];
/** In a route, since a tag may hold a comma. */
const BETWEEN_TAGS = "\n";

export function filterOf({ category, tags, entity, source, since, until, layer }: Search) {
  return {
    category: category as Category | undefined,
    tags: tags?.split(BETWEEN_TAGS),
    entity,
    source,
    since: startOfDay(since),
    until: startOfDay(until, 1),
    layer: layer as RecallParams["layer"],
  };
}

export function isFiltered(search: Search): boolean {
  return Object.values(filterOf(search)).some(Boolean);
}

export function withTag(search: Search, tag: string): Search {
  const tags = new Set([...(filterOf(search).tags ?? []), tag]);
  return { ...search, tags: [...tags].join(BETWEEN_TAGS) };
}

export function spaceLabel({ label, active }: { label: string; active: boolean }): string {
  return active ? label : t("{name} (off)", { name: label });
}

export function SpaceFilter({ search }: { search: Search }) {
  const named: Options = useSession().spaces.map((space) => [space.id, spaceLabel(space)]);
  return (
    <Select
      label={t("Space")}
      value={search.space}
      options={[["", t("Active spaces")], ...named]}
      onChange={(space) => refine({ space })}
    />
  );
}

/** `children` are a page's own filters, which join the first row. */
export function Filters({ search, children }: { search: Search; children?: ComponentChildren }) {
  const [opened, setOpened] = useState(false);
  const isInUse = FURTHER.some((name) => search[name]);
  const clear = () => {
    setOpened(false);
    refine(Object.fromEntries(["category", ...FURTHER].map((name) => [name, ""])));
  };
  return (
    <div class="stack tight">
      <div class="toolbar">
        <SpaceFilter search={search} />
        <Select
          label={t("Category")}
          value={search.category}
          options={[["", t("All categories")], ...termOptions(CATEGORIES)]}
          onChange={(category) => refine({ category })}
        />
        {children}
        {opened || isInUse ? (
          <Button key="filters" icon={X} label={t("Clear the filters")} onClick={clear} />
        ) : (
          <Button
            key="filters"
            icon={ListFilter}
            label={t("More filters")}
            onClick={() => setOpened(true)}
          />
        )}
      </div>
      {(opened || isInUse) && <FurtherFilters search={search} onUse={() => setOpened(true)} />}
    </div>
  );
}

/** `onUse` keeps them open while the last one is being emptied. */
function FurtherFilters({ search, onUse }: { search: Search; onUse: () => void }) {
  const project = useSession().status.data?.project;
  const change = (name: string) => (value: string) => {
    onUse();
    refine({ [name]: value });
  };
  const typed = (name: string, label: string, type: "text" | "date") => (
    <Typed label={label} type={type} value={search[name]} onChange={change(name)} />
  );
  return (
    <fieldset class="card padded filters" aria-label={t("More filters")}>
      <Typed
        label={t("Tags")}
        type="text"
        value={filterOf(search).tags?.join(", ")}
        onChange={(text) => change("tags")(splitList(text).join(BETWEEN_TAGS))}
      />
      {typed("entity", t("Entity"), "text")}
      {typed("source", t("Source"), "text")}
      {typed("since", t("From"), "date")}
      {typed("until", t("Through"), "date")}
      {project && (
        <Field
          name="layer"
          label={t("Layer")}
          initial={search.layer}
          options={[
            ["", t("Both layers")],
            ["project", t("Only this project")],
            ["personal", t("Only personal")],
          ]}
          onChange={change("layer")}
        />
      )}
      {search.q && !search.state && (
        <Field
          name="mode"
          label={t("Match by")}
          initial={search.mode}
          options={[
            ["", t("Meaning and words")],
            ["keyword", t("Words")],
            ["basic", t("Exact text")],
          ]}
          onChange={change("mode")}
        />
      )}
    </fieldset>
  );
}

/** It applies on Enter or on leaving it, since half a tag matches nothing. */
function Typed(props: {
  label: string;
  type: "text" | "date";
  value?: string;
  onChange: (value: string) => void;
}) {
  const [typing, setTyping] = useState<string>();
  return (
    <label class="field">
      <span>{props.label}</span>
      <input
        type={props.type as "text"}
        value={typing ?? props.value ?? ""}
        onInput={(event) => setTyping(event.currentTarget.value)}
        onChange={(event) => {
          setTyping(undefined);
          props.onChange(event.currentTarget.value.trim());
        }}
      />
    </label>
  );
}
