import type { ProviderInfo } from "mnemon-client/protocol";
import { useLayoutEffect } from "preact/hooks";
import { call, connection } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { explain } from "../../language/errors.ts";
import { t, translated } from "../../language/text.ts";
import { useCell } from "../../shell/cell.ts";
import { useSession } from "../../shell/session.ts";
import { Link } from "../../ui/Button.tsx";
import { Badge, Section } from "../../ui/layout.tsx";
import { ProviderState } from "../settings/Providers.tsx";
import { useCheck } from "./health.ts";

/** By a Provider's id, how many problems its test found. It is missing until the test ends. */
export type Tested = Record<string, number | undefined>;

interface Props {
  onTested: (id: string, problems: number | undefined) => void;
}

export function RunningProviders({ onTested }: Props) {
  const { spaces, manages } = useSession();
  const running = useQuery("providers.list", {}).data?.items.filter(({ enabled }) => enabled);
  if (!running) return null;
  return (
    <Section title={t("Providers")}>
      <div class="card list">
        {running.map((provider) => {
          const count = spaces.filter(({ providerId }) => providerId === provider.id).length;
          const isTestable = manages && provider.approved && provider.settingsSchema;
          return (
            <Link key={provider.id} to={["settings", "providers"]} class="row">
              {isTestable ? (
                <Service provider={provider} onTested={onTested} />
              ) : (
                <>
                  <ProviderState provider={provider} />
                  <span class="grow">{translated(provider.title)}</span>
                </>
              )}
              <span class="muted">{t("{count} space|{count} spaces", { count })}</span>
            </Link>
          );
        })}
      </div>
    </Section>
  );
}

/** `status` contacts no service, so only a test tells whether one works. */
function Service({ provider: { id, title }, onTested }: Props & { provider: ProviderInfo }) {
  const { result, error } = useCheck((signal) => call("providers.test", { id }, signal), true);
  const isLive = useCell(connection) === "open";
  const failure =
    error ?? (result?.healthy === false ? (result.problems[0] ?? { message: "" }) : undefined);
  useLayoutEffect(() => onTested(id, failure ? 1 : result && 0), [result, error]);
  const answered = result ? t("It works") : t("Checking");
  return (
    <>
      {!isLive ? (
        <Badge>{t("Unknown")}</Badge>
      ) : (
        <Badge tone={failure ? "bad" : result && "good"}>{failure ? t("Failing") : answered}</Badge>
      )}
      <span class="row-main">
        {title}
        {isLive && failure && <span class="muted">{explain(failure)}</span>}
      </span>
    </>
  );
}
