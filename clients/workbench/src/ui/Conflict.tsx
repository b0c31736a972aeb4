import type { ComponentChildren } from "preact";
import { t } from "../language/text.ts";
import { Notice } from "./feedback.tsx";

/** A record changed under an open form. `theirs` is missing if the record is gone. */
export function Conflict(props: {
  theirs?: ComponentChildren;
  /** May be left out where the form itself shows it. */
  mine?: ComponentChildren;
  advice: string;
  actions?: ComponentChildren;
}) {
  const gone = props.theirs === undefined;
  return (
    <Notice
      tone="warn"
      title={
        gone ? t("It was removed while you were editing") : t("It changed while you were editing")
      }
      actions={props.actions}
    >
      <div class="stack tight">
        <p>{props.advice}</p>
        <BothSides theirs={props.theirs} mine={props.mine} />
      </div>
    </Notice>
  );
}

export function BothSides(props: { theirs?: ComponentChildren; mine?: ComponentChildren }) {
  const sides = [
    [t("Stored now"), props.theirs],
    [t("Your version"), props.mine],
  ] as const;
  return (
    <div class="pair">
      {sides.map(
        ([title, content]) =>
          content !== undefined && (
            <figure key={title} class="side" aria-label={title}>
              <figcaption class="muted">{title}</figcaption>
              <div class="text">{content}</div>
            </figure>
          ),
      )}
    </div>
  );
}
