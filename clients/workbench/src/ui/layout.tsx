import { ArrowLeft } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { ago, moment } from "../language/format.ts";
import { t } from "../language/text.ts";
import type { Search } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { Link } from "./Button.tsx";
import type { Tone } from "./feedback.tsx";

export interface PageProps {
  /** The route, after the page's own name. */
  path: string[];
  search: Search;
}

interface Headed {
  title: string;
  about?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, about, actions, children }: Headed) {
  return (
    <div class="page">
      <header class="heading">
        <div class="grow">
          <h1>{title}</h1>
          <p class="muted about">{about}</p>
        </div>
        <div class="cluster">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Section({ title, about, actions, children }: Headed) {
  return (
    <section class="stack tight" aria-label={title}>
      <div class="heading">
        <div class="grow">
          <h2>{title}</h2>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="cluster">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export function Tabs(props: {
  label: string;
  base: string[];
  /** By the last step of each tab's route; the first tab's is empty. */
  tabs: Record<string, string>;
  current?: string;
  search?: Search;
}) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {Object.entries(props.tabs).map(([step, title]) => (
        <Link
          key={step}
          to={step ? [...props.base, step] : props.base}
          search={props.search}
          current={step === (props.current ?? "")}
        >
          {title}
        </Link>
      ))}
    </nav>
  );
}

/** One item of a list: its text, a line of small facts, and what can be done to it. */
export function Row(props: {
  children: ComponentChildren;
  lead?: ComponentChildren;
  meta?: ComponentChildren;
  actions?: ComponentChildren;
  below?: ComponentChildren;
}) {
  return (
    <article class="row">
      {props.lead}
      <div class="row-main">
        {props.children}
        {props.meta && <div class="meta">{props.meta}</div>}
        {props.below}
      </div>
      {props.actions && <div class="cluster row-actions">{props.actions}</div>}
    </article>
  );
}

export function Badge({ tone, children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone ?? ""}`}>{children}</span>;
}

/** Marks a record that every project sees. With no project open, that is every record. */
export function PersonalBadge({ layer }: { layer?: string | null }) {
  const project = useSession().status.data?.project;
  return project && layer === "personal" ? <Badge>{t("All projects")}</Badge> : null;
}

export function Ago({ time }: { time: string }) {
  return (
    <time dateTime={time} title={moment(time)}>
      {ago(time)}
    </time>
  );
}

/** Facts with no value are left out. */
export function Facts({ of }: { of: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {of.map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Meter(props: { label: string; value: number; max: number; class?: string }) {
  const share = Math.round(100 * Math.min(1, props.max ? props.value / props.max : 0));
  return (
    // biome-ignore lint/a11y/useSemanticElements: browsers do not style <meter> alike.
    <div
      class={`meter ${props.class ?? ""}`}
      role="meter"
      aria-label={props.label}
      aria-valuenow={share}
    >
      <div style={{ width: `${share}%` }} />
    </div>
  );
}

/** A list beside the item that is open. Where both do not fit, the item replaces the list. */
export function Split(props: {
  children: ComponentChildren;
  detail?: ComponentChildren;
  back: { to: string[]; search?: Search; label: string };
}) {
  const { label, ...target } = props.back;
  return (
    <div class={`split ${props.detail ? "opened" : ""}`}>
      <div class="stack master">{props.children}</div>
      {props.detail && (
        <div class="card detail stack">
          <Link {...target} class="back">
            <ArrowLeft /> {label}
          </Link>
          {props.detail}
        </div>
      )}
    </div>
  );
}
