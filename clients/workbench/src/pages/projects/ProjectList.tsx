import type { ProjectInfo } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { openProject } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Loaded, Problems } from "../../ui/feedback.tsx";
import { SearchBox } from "../../ui/forms.tsx";
import { Badge, Row } from "../../ui/layout.tsx";

const SHOWN = 20;
const FEW = 6;

type Actions = (project: ProjectInfo) => ComponentChildren;

/** The workspace's project comes first, even before anything is saved in it. */
export function ProjectList({ actions }: { actions?: Actions }) {
  const own = useSession().status.data?.project;
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(SHOWN);
  const matches = ({ name, folders, remotes }: ProjectInfo) =>
    [name, ...folders.map(({ path }) => path), ...remotes].some((text) =>
      text.toLowerCase().includes(filter.trim().toLowerCase()),
    );
  return (
    <Loaded query={useQuery("projects.list", {})}>
      {({ items, problems }) => {
        const all = [...(own ? [own] : []), ...items.filter(({ current }) => !current)];
        const found = all.filter(matches);
        return (
          <>
            <Problems problems={problems} />
            {all.length > FEW && (
              <div class="toolbar">
                <SearchBox label={t("Find a project")} value={filter} onInput={setFilter} />
              </div>
            )}
            <div class="card list">
              {found.slice(0, limit).map((project) => (
                <ProjectRow key={project.id} project={project} actions={actions} />
              ))}
              {found.length === 0 && (
                <p class="caption">
                  {filter
                    ? t("No project matches.")
                    : t("A project is listed once something is saved in its folder.")}
                </p>
              )}
              {found.length > limit && (
                <div class="more">
                  <Button label={t("Show more")} onClick={() => setLimit(limit + SHOWN)} />
                </div>
              )}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

function ProjectRow({ project, actions }: { project: ProjectInfo; actions?: Actions }) {
  const { id, name, current, deleted, folders } = project;
  const folder = folders.find(({ exists }) => exists);
  return (
    <Row
      meta={
        <>
          {current && <Badge tone="info">{t("Open now")}</Badge>}
          {deleted && <Badge>{t("Deleted")}</Badge>}
          {!(folder || deleted) && <Badge tone="warn">{t("No folder on this machine")}</Badge>}
          <span>{(folder ?? folders[0])?.path}</span>
        </>
      }
      actions={
        <>
          {actions?.(project)}
          {folder && !(current || deleted) && (
            <Button label={t("Switch")} onClick={() => openProject(id)} />
          )}
        </>
      }
    >
      <strong>{name}</strong>
    </Row>
  );
}
