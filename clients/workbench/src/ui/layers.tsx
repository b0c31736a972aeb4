/** Choosing between a project's layer and the personal one. With no project there is no choice. */

import type { Entry } from "mnemon-client/protocol";
import { t } from "../language/text.ts";
import { refine, type Search } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { Check, Select } from "./forms.tsx";

export function layerIn({ layer }: Search): Entry["layer"] {
  return layer === "project" || layer === "personal" ? layer : undefined;
}

export function LayerFilter({ search }: { search: Search }) {
  if (!useSession().status.data?.project) return null;
  return (
    <Select
      label={t("Layer")}
      value={layerIn(search) ?? ""}
      options={[
        ["", t("Both layers")],
        ["project", t("This project")],
        ["personal", t("All projects")],
      ]}
      onChange={(layer) => refine({ layer })}
    />
  );
}

/** The form's value `everywhere`. */
export function EverywhereCheck() {
  if (!useSession().status.data?.project) return null;
  return <Check name="everywhere" label={t("Show it in all projects")} />;
}
