import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { MethodName, Params, Problem, Result } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Failure } from "../connection/client.ts";
import { type Query, useQuery } from "../connection/query.ts";
import { explain } from "../language/errors.ts";
import { headline } from "../language/terms.ts";
import { t } from "../language/text.ts";
import { useSession } from "../shell/session.ts";
import { Button } from "./Button.tsx";

export type Tone = "info" | "good" | "warn" | "bad";

const ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };
const PROBLEMS_SHOWN = 20;

/** Advice puts commands between backticks, as the server's messages do. */
export function withCode(advice: ComponentChildren): ComponentChildren {
  if (typeof advice !== "string") return advice;
  return advice
    .split(/`([^`]+)`/)
    .map((part, place) => (place % 2 ? <Code key={part} text={part} /> : part));
}

/** A command of ours is spelt so that any terminal runs it on this root and project. */
function Code({ text }: { text: string }) {
  const { commandLine } = useSession();
  const words = /^mnemon-server (.+)/.exec(text)?.[1];
  const line = commandLine && words ? `${commandLine.before} ${words} ${commandLine.after}` : text;
  return <code>{line.trim()}</code>;
}

export function Notice(props: {
  tone?: Tone;
  title: string;
  children?: ComponentChildren;
  actions?: ComponentChildren;
}) {
  const { tone = "info" } = props;
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div class="grow">
        <strong>{props.title}</strong>
        <div>{withCode(props.children)}</div>
        {props.actions && <div class="cluster">{props.actions}</div>}
      </div>
    </div>
  );
}

export function Refusal({ error, labels }: { error?: Failure; labels?: Record<string, string> }) {
  if (!error) return null;
  return (
    <Notice tone="bad" title={headline(error.kind)}>
      {explain(error, labels)}
    </Notice>
  );
}

export function Problems({ problems }: { problems?: Problem[] | null }) {
  const left = (problems?.length ?? 0) - PROBLEMS_SHOWN;
  return (
    <>
      {problems?.slice(0, PROBLEMS_SHOWN).map(({ kind, message }) => (
        <Notice key={message} tone="warn" title={headline(kind)}>
          {explain({ kind, message })}
        </Notice>
      ))}
      {left > 0 && <p class="muted">{t("and {count} more", { count: left })}</p>}
    </>
  );
}

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  advice: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="empty">
      <props.icon />
      <strong>{props.title}</strong>
      <p>{withCode(props.advice)}</p>
      {props.children}
    </div>
  );
}

export function Loaded<T>(props: { query: Query<T>; children: (data: T) => ComponentChildren }) {
  const { data, error } = props.query;
  if (error) return <Refusal error={error} />;
  if (data === undefined)
    return <div class="loading" role="progressbar" aria-label={t("Loading")} />;
  return <>{props.children(data)}</>;
}

type PagedMethod = {
  [M in MethodName]: Result<M> extends { nextCursor: string | null } ? M : never;
}[MethodName];

interface PagedProps<M extends PagedMethod> {
  method: M;
  params: Params<M>;
  children: (page: Result<M>, isFirst: boolean) => ComponentChildren;
}

/** Loads a page at a time. Each starts at the cursor of the one before, so all stay live. */
export function Paged<M extends PagedMethod>(props: PagedProps<M>) {
  return <PagesFrom key={JSON.stringify(props.params)} {...props} />;
}

function PagesFrom<M extends PagedMethod>({
  cursor,
  ...props
}: PagedProps<M> & { cursor?: string }) {
  const query = useQuery(props.method, { ...props.params, cursor });
  const [continued, setContinued] = useState(false);
  const next = query.data?.nextCursor;
  return (
    <>
      <Loaded query={query}>{(page) => props.children(page, !cursor)}</Loaded>
      {next && continued && <PagesFrom {...props} cursor={next} />}
      {next && !continued && (
        <div class="more">
          <Button label={t("Show more")} onClick={() => setContinued(true)} />
        </div>
      )}
    </>
  );
}
