import { FolderGit2, FolderInput } from "lucide-preact";
import type { Status, Suggestion, Unsorted } from "mnemon-client/protocol";
import { call } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Command } from "../../ui/Command.tsx";
import { Empty, Loaded, Notice } from "../../ui/feedback.tsx";
import { Page, Row, Section } from "../../ui/layout.tsx";
import { PERSONAL } from "./Move.tsx";
import { ProjectList } from "./ProjectList.tsx";
import { sortRecords } from "./Sorting.tsx";

export function ProjectsPage() {
  return (
    <Page
      title={t("Projects")}
      about={t("Each project has a memory of its own, over a personal layer that all share.")}
    >
      <Loaded query={useSession().status}>
        {(status) => (status.personalRoot ? <Layers status={status} /> : <SingleRoot />)}
      </Loaded>
    </Page>
  );
}

function SingleRoot() {
  return (
    <div class="card">
      <Empty
        icon={FolderGit2}
        title={t("This root is not divided into projects")}
        advice={t("Projects need the scope “One for each project”, and no folder of your own.")}
      >
        <Link to={["settings"]}>{t("Open Settings")}</Link>
      </Empty>
    </div>
  );
}

function Layers({ status }: { status: Status }) {
  return (
    <>
      {status.excluded && (
        <Notice tone="warn" title={t("This folder is excluded from memory")}>
          <Command words="projects include" />
        </Notice>
      )}
      {status.unsorted && <UnsortedNotice unsorted={status.unsorted} />}
      <Section title={t("Personal layer")}>
        <div class="card list">
          <Row meta={<span>{status.personalRoot}</span>} actions={<SortButton origin={PERSONAL} />}>
            <p>{t("Every project sees these records. Lists mark them “All projects”.")}</p>
          </Row>
          {useQuery("projects.suggest", {}).data?.items.map((suggestion) => (
            <Suggested key={suggestion.folder} suggestion={suggestion} />
          ))}
        </div>
      </Section>
      <Section title={t("Your projects")}>
        <ProjectList actions={({ id, deleted }) => !deleted && <SortButton origin={id} bare />} />
      </Section>
    </>
  );
}

function SortButton({ origin, bare }: { origin: string; bare?: boolean }) {
  return (
    <Button
      icon={FolderInput}
      bare={bare}
      writes
      label={t("Move records")}
      onClick={() => sortRecords({ origin })}
    />
  );
}

function UnsortedNotice({ unsorted: { entries, documents, memories } }: { unsorted: Unsorted }) {
  const keep = () =>
    write("projects.keep", {}, t("They stay in the personal layer"), async () => {
      return !(await call("status", {})).unsorted;
    });
  return (
    <Notice
      title={t("{count} record is older than projects|{count} records are older than projects", {
        count: entries + documents + memories,
      })}
      actions={<Button writes label={t("Keep the rest as personal")} onClick={keep} />}
    >
      {t("Every project still sees them. Move those that belong to one, and keep the rest.")}
    </Notice>
  );
}

function Suggested({ suggestion }: { suggestion: Suggestion }) {
  const { folder, projectId: to, documents, memories } = suggestion;
  const review = () => to && sortRecords({ origin: PERSONAL, to, suggested: true });
  return (
    <Row
      actions={to && <Button writes tone="primary" label={t("Sort them")} onClick={review} />}
      meta={
        !to && (
          <span>{t("It is no project yet. Open the workbench in that folder to sort them.")}</span>
        )
      }
    >
      <p>
        {t("{count} of them cites files in {folder}|{count} of them cite files in {folder}", {
          count: documents + memories,
          folder,
        })}
      </p>
    </Row>
  );
}
