import { RotateCcw } from "lucide-preact";
import type { DocumentRevision, DocumentText } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { moment } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { hrefTo, navigate, refine, type Search } from "../../shell/route.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Loaded, Notice, Paged } from "../../ui/feedback.tsx";
import { confirm, type Options, Select } from "../../ui/forms.tsx";
import { Ago, Badge } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/Markdown.tsx";
import { Comparison, Diff } from "./Comparison.tsx";

export function Revisions({ document }: { document: DocumentText }) {
  return (
    <Paged method="documents.history" params={{ id: document.id, limit: 10 }}>
      {({ items }) =>
        items.map((item) => (
          <Revision key={`${item.revision} ${item.at}`} item={item} document={document} />
        ))
      }
    </Paged>
  );
}

function Revision({ item, document }: { item: DocumentRevision; document: DocumentText }) {
  const { revision } = item;
  return (
    <article class="stack tight">
      <div class="cluster">
        <Link to={["documents", document.id, "revision"]} search={{ number: String(revision) }}>
          <strong>{t("Revision {revision}", { revision })}</strong>
        </Link>
        <div class="meta grow">
          <Badge>{term(item.action)}</Badge>
          {item.title !== document.title && <span>{item.title}</span>}
          {item.client && <span>{item.client}</span>}
          <Ago time={item.at} />
        </div>
        <Revert document={document} revision={revision} bare />
      </div>
      {item.diff && <Diff {...item} />}
    </article>
  );
}

function Revert(props: { document: DocumentText; revision: number; bare?: boolean }) {
  const { document, revision } = props;
  const { id } = document;
  if (revision >= document.revision) return null;
  const revert = () =>
    confirm({
      title: t("Go back to revision {revision}?", { revision }),
      effect: t("Its text becomes a new revision. The later ones are kept."),
      action: t("Restore"),
      run: async () => {
        const params = { id, revision: document.revision, toRevision: revision };
        await write("documents.restore", params, t("Restored"));
        if (!props.bare) navigate(hrefTo(["documents", id]));
      },
    });
  return <Button icon={RotateCcw} bare={props.bare} writes label={t("Restore")} onClick={revert} />;
}

export function OldRevision({ document, search }: { document: DocumentText; search: Search }) {
  const revision = Number(search.number) || document.revision;
  const query = useQuery("documents.get", { id: document.id, revision });
  return (
    <Loaded query={query}>
      {({ title, description, content, updatedAt }) => (
        <>
          <Notice
            title={t("Revision {revision} of {latest}", { revision, latest: document.revision })}
            actions={<Revert document={document} revision={revision} />}
          >
            <p>{[title, description, moment(updatedAt)].filter(Boolean).join(" · ")}</p>
          </Notice>
          <Markdown text={content} />
        </>
      )}
    </Loaded>
  );
}

export function Compare({ document, search }: { document: DocumentText; search: Search }) {
  const { id, revision: latest } = document;
  const from = Number(search.from) || Math.max(1, latest - 1);
  const to = Number(search.to) || latest;
  const options: Options = Array.from({ length: latest }, (_, place) => [
    String(latest - place),
    t("Revision {revision}", { revision: latest - place }),
  ]);
  return (
    <>
      <div class="cluster">
        <Select
          label={t("Compare from")}
          value={String(from)}
          options={options}
          onChange={(from) => refine({ from })}
        />
        →
        <Select
          label={t("Compare to")}
          value={String(to)}
          options={options}
          onChange={(to) => refine({ to })}
        />
      </div>
      <Comparison id={id} from={from} to={to} />
    </>
  );
}
