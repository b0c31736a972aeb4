import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { hrefTo, navigate, type Search } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { reportingFailure } from "../shell/toast.ts";

interface ButtonProps {
  label: string;
  icon?: LucideIcon;
  /** Only the icon shows. */
  bare?: boolean;
  tone?: "primary" | "danger" | "quiet";
  /** It changes memory, so it is off while that is not allowed. */
  writes?: boolean;
  disabled?: boolean;
  busy?: boolean;
  /** Without it, the button submits its form. While a promise runs, the button is busy. */
  onClick?: () => unknown;
}

export function Button({ label, icon: Icon, bare, tone, onClick, ...state }: ButtonProps) {
  const { writable } = useSession();
  const [running, setRunning] = useState(false);
  const run = async () => {
    if (running) return;
    setRunning(true);
    await reportingFailure(onClick);
    setRunning(false);
  };
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${bare ? "bare quiet" : (tone ?? "")}`}
      aria-label={bare ? label : undefined}
      title={bare ? label : undefined}
      aria-busy={running || state.busy}
      disabled={state.disabled || (state.writes && !writable)}
      onClick={onClick && run}
    >
      {Icon && <Icon />}
      {!bare && label}
    </button>
  );
}

interface LinkProps {
  to: string[];
  search?: Search;
  current?: boolean;
  class?: string;
  title?: string;
  children: ComponentChildren;
}

export function Link({ to, search, current, ...rest }: LinkProps) {
  const href = hrefTo(to, search);
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation(); // an editor's webview would treat it as a link to open
    navigate(href);
  };
  return (
    <a href={`#${href}`} aria-current={current ? "page" : undefined} onClick={follow} {...rest} />
  );
}
