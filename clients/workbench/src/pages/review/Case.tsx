import type { ComponentChildren } from "preact";
import type { Tone } from "../../ui/feedback.tsx";
import { Badge } from "../../ui/layout.tsx";

/** One thing to settle: why, the ways to settle it, and the records that it concerns. */
export function Case(props: {
  tone: Tone;
  kind: string;
  reason: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <div class="card list finding">
      <div class="caption cluster">
        <Badge tone={props.tone}>{props.kind}</Badge>
        <span class="grow">{props.reason}</span>
        <div class="cluster">{props.actions}</div>
      </div>
      {props.children}
    </div>
  );
}
