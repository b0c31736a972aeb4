import { useQuery } from "../../connection/query.ts";

/** How many teammates' entries and conflicts wait in Review. */
export function useLeftBySync(hasRemotes: boolean): { held: number; conflicts: number } {
  const params = hasRemotes ? {} : null;
  const held = useQuery("sync.status", params).data?.held.length ?? 0;
  const found = useQuery("sync.conflicts", params).data;
  return { held, conflicts: found ? found.entries.length + found.documents.length : 0 };
}
