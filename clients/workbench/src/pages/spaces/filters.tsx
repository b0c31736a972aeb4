import { X } from "lucide-preact";
import { t } from "../../language/text.ts";
import { refine, type Search } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { type Options, Select, termOptions } from "../../ui/forms.tsx";

export const CATEGORIES = [
  "general",
  "fact",
  "decision",
  "preference",
  "insight",
  "context",
] as const;
export type Category = (typeof CATEGORIES)[number];

export function filterOf({ category, entity }: Search) {
  return { category: category as Category | undefined, entity };
}

export function SpaceFilter({ search }: { search: Search }) {
  const named: Options = useSession().spaces.map(({ id, label }) => [id, label]);
  return (
    <Select
      label={t("Space")}
      value={search.space}
      options={[["", t("Active spaces")], ...named]}
      onChange={(space) => refine({ space })}
    />
  );
}

export function Filters({ search }: { search: Search }) {
  const { entity } = search;
  return (
    <>
      <SpaceFilter search={search} />
      <Select
        label={t("Category")}
        value={search.category}
        options={[["", t("All categories")], ...termOptions(CATEGORIES)]}
        onChange={(category) => refine({ category })}
      />
      {entity && (
        <Button
          icon={X}
          label={t("Entity: {entity}", { entity })}
          onClick={() => refine({ entity: "" })}
        />
      )}
    </>
  );
}
