import type { Result } from "mnemon-client/protocol";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Query } from "../connection/query.ts";
import { t } from "../language/text.ts";

/** What every page knows, read once by the shell. */
export const Session = createContext<{
  status: Query<Result<"status">>;
  agent?: Result<"agent.status">;
  host?: Result<"page.describe">;
}>({ status: { pending: true } });

export function useSession() {
  const { status, host, agent } = useContext(Session);
  // Both layers have a space `default`, so a name must say which it is.
  const spaces = (status.data?.spaces ?? []).map((space) => {
    const isShared = !!status.data?.project && space.layer === "personal";
    const label = isShared ? t("{name} (all projects)", { name: space.name }) : space.name;
    return { ...space, isShared, label };
  });
  const manages = host?.manages ?? true;
  return {
    status,
    agent,
    spaces,
    manages,
    providerFields: host?.providerFields ?? {},
    pluginSources: host?.pluginSources ?? [],
    isRemote: !!host?.remote,
    commandLine: host?.commandLine,
    newerVersion: host?.newerVersion,
    writable: manages && (status.data?.writeEnabled ?? true),
    spaceName: (id: string) => spaces.find((space) => space.id === id)?.label ?? id,
  };
}
