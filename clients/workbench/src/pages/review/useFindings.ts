import type { Finding } from "mnemon-client/protocol";
import { useLayoutEffect, useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";

const NEWEST = 20;
const STEP = 100;
const MOST_IDS = 1_000;

interface Scan {
  cursor?: string;
  examined: number;
  /** How many memories there were when it began. */
  total?: number;
  isOver?: boolean;
}

const START: Scan = { examined: 0 };

export function keyOf({ kind, memories }: Finding): string {
  return [kind, ...memories.map(({ id }) => id)].join(" ");
}

/**
 * Each memory costs a search, so one scan goes through them all, and rests while `wanted` findings
 * are open. After a change only the newest memories and those that had a finding are checked again.
 */
export function useFindings(spaceId: string | undefined, wanted: number) {
  const [scan, setScan] = useState(START);
  const [suspects, setSuspects] = useState<string[]>([]);
  const found = useQuery("memories.review", suspects.length ? { spaceId, ids: suspects } : null);
  const findings = found.data?.items ?? [];
  const isResting = !scan.isOver && findings.length >= wanted;
  const goesOn = !(scan.isOver || isResting || found.pending);
  const page = useQuery(
    "memories.review",
    goesOn ? { spaceId, cursor: scan.cursor, limit: STEP } : null,
  );
  const newest = useQuery("memories.review", { spaceId, limit: NEWEST });

  const suspect = (more: Finding[]) =>
    setSuspects((known) => {
      const ids = [...findings, ...more].flatMap(({ memories }) => memories.map(({ id }) => id));
      // The settled ones stay while there is room, since an undo brings their findings back.
      return [...new Set([...ids, ...known])].slice(0, MOST_IDS).sort();
    });
  useLayoutEffect(() => {
    if (!page.data || page.pending) return;
    const { items, examined, total, nextCursor } = page.data;
    suspect(items);
    setScan({
      cursor: nextCursor ?? undefined,
      examined: scan.examined + examined,
      total: scan.total ?? total,
      isOver: !nextCursor,
    });
  }, [page.data]);
  useLayoutEffect(() => {
    if (!newest.data) return;
    suspect(newest.data.items);
    if (newest.data.total > (scan.total ?? Infinity) + NEWEST) setScan(START);
  }, [newest.data]);

  const total = newest.data?.total ?? scan.total ?? 0;
  return {
    findings,
    problems: newest.data?.problems ?? [],
    error: found.error ?? page.error ?? newest.error,
    total,
    examined: scan.isOver ? total : Math.min(scan.examined, total),
    isResting,
    isOver: !!scan.isOver && !found.pending && !newest.pending,
    restart: () => setScan(START),
  };
}
