import { BookmarkPlus, Eraser, FilePen } from "lucide-preact";
import type { Exchange } from "mnemon-client/protocol";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { moment } from "../../language/format.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { isSessionGone } from "../../shell/erasedDrafts.ts";
import { navigate } from "../../shell/route.ts";
import { Button } from "../../ui/Button.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { confirm, Field, FormDialog } from "../../ui/forms.tsx";
import { Ago, Row } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/Markdown.tsx";

interface Reading {
  /** A session, or the exchange to go on at. */
  id: string;
  /** The exchange to scroll to. */
  marked?: string;
}

export function SessionReader({ id, marked }: Reading) {
  return (
    <Loaded query={useQuery("sessions.get", { id, limit: 1 })}>
      {({ title, host, startedAt, exchangeCount }) => (
        <>
          <div class="heading">
            <div class="grow">
              <h2 class="title clamp short">{title}</h2>
              <p class="muted">{`${host} · ${moment(startedAt)}`}</p>
            </div>
            <Button
              icon={Eraser}
              writes
              label={t("Erase the session")}
              onClick={() => erase(t("Erase this session?"), id, title, true)}
            />
          </div>
          <div class="card list">
            <Exchanges id={id} marked={marked} isOnlyOne={exchangeCount === 1} />
          </div>
        </>
      )}
    </Loaded>
  );
}

function Exchanges({ id, marked, isOnlyOne }: Reading & { isOnlyOne: boolean }) {
  const [continued, setContinued] = useState(false);
  return (
    <Loaded query={useQuery("sessions.get", { id, limit: 50 })}>
      {({ exchanges, nextId }) => {
        const isAhead = !!marked && !exchanges.some((exchange) => exchange.id === marked);
        return (
          <>
            {exchanges.map((exchange) => (
              <ExchangeRow
                key={exchange.id}
                exchange={exchange}
                isMarked={exchange.id === marked}
                isOnlyOne={isOnlyOne}
              />
            ))}
            {nextId && (continued || isAhead) ? (
              <Exchanges id={nextId} marked={isAhead ? marked : undefined} isOnlyOne={false} />
            ) : (
              nextId && (
                <div class="more">
                  <Button label={t("Show more")} onClick={() => setContinued(true)} />
                </div>
              )
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function ExchangeRow(props: { exchange: Exchange; isMarked: boolean; isOnlyOne: boolean }) {
  const { exchange, isMarked, isOnlyOne } = props;
  const { id, prompt, answer, files, at } = exchange;
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (isMarked) element.current?.scrollIntoView({ block: "nearest" });
  }, [isMarked]);
  return (
    <div ref={element} class={`exchange ${isMarked ? "marked" : ""}`}>
      <Row
        meta={
          <>
            <Ago time={at} />
            {files.map((file) => (
              <span key={file}>
                <FilePen /> {file}
              </span>
            ))}
          </>
        }
        actions={
          <>
            <Button
              icon={BookmarkPlus}
              bare
              writes
              label={t("Keep as a memory")}
              onClick={() => keep(exchange)}
            />
            <Button
              icon={Eraser}
              bare
              writes
              label={t("Erase the exchange")}
              onClick={() => erase(t("Erase this exchange?"), id, prompt, isOnlyOne)}
            />
          </>
        }
      >
        <blockquote class="text">{prompt}</blockquote>
        {answer ? <Markdown text={answer} /> : <p class="muted">{t("No answer was kept.")}</p>}
      </Row>
    </div>
  );
}

function keep({ id, prompt, answer }: Exchange): void {
  const save = (content: string) =>
    write("sessions.keep", { id, content }, ({ action }) =>
      action === "skipped" ? t("It was already there") : t("Saved"),
    );
  show(
    <FormDialog
      title={t("Keep as a memory")}
      record={id}
      original={{ id, isExchange: true }}
      action={t("Save")}
      onSubmit={(form) => save(form.text("content"))}
    >
      <Field
        name="content"
        label={t("Text")}
        hint={t("Cut it down to one fact that makes sense on its own.")}
        rows={8}
        initial={`${prompt}\n\n${answer}`.trim()}
        required
      />
    </FormDialog>,
  );
}

function erase(title: string, id: string, quote: string, endsSession: boolean): void {
  confirm({
    title,
    quote,
    effect: t("This is final, and it is not read in again. Memories kept from it stay."),
    action: t("Erase"),
    run: async () => {
      await write("sessions.erase", { ids: [id] }, t("Erased"), () => isSessionGone(id));
      if (endsSession) navigate("/sessions");
    },
  });
}
