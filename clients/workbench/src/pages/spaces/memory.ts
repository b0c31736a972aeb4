/** What can be told of a memory from its fields. */

import type { Memory } from "mnemon-client/protocol";

export const keyOf = ({ spaceId, id }: Memory) => `${spaceId} ${id}`;

export const isRetired = ({ state }: Memory) => !!state && state !== "current";

export const isExpired = ({ expiresAt }: Pick<Memory, "expiresAt">) =>
  !!expiresAt && Date.parse(expiresAt) <= Date.now();

/** Recall also returns the entries that overflowed with no space to take them. */
export const isInLocalArchive = ({ spaceId }: Memory) => spaceId.endsWith("runtime/archived");

/** The start of a day here, which a date field gives as `2026-03-01`. */
export function startOfDay(day?: string, daysLater = 0): string | undefined {
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return Number.isNaN(start.getTime()) ? undefined : start.toISOString();
}

/** The reverse, for a date field. Swedish spells dates as ISO 8601 does. */
export function dayOf(time?: string | null): string {
  return time ? new Date(time).toLocaleDateString("sv") : "";
}
