import { curationEvents } from "./curation.ts";
import { evalEvents } from "./evals.ts";
import type { EventTypes, PurgeRule } from "./event.ts";
import { farmEvents } from "./farm.ts";
import { gatewayEvents } from "./gateway.ts";
import { memoryEvents } from "./memory.ts";
import { projectEvents } from "./projects.ts";
import { ENTITY_PURGED, purgeEvents } from "./purge.ts";
import { runEvents } from "./runs.ts";
import { skillEvents } from "./skills.ts";
import { identityEvents, turnEvents } from "./turns.ts";
import { vaultEvents } from "./vault.ts";
import { worklogEvents } from "./worklog.ts";

/** Every event type that this version writes and parses. */
export const eventTypes = {
  ...memoryEvents,
  ...curationEvents,
  ...vaultEvents,
  ...worklogEvents,
  ...gatewayEvents,
  ...farmEvents,
  ...skillEvents,
  ...turnEvents,
  ...identityEvents,
  ...runEvents,
  ...evalEvents,
  ...projectEvents,
  ...purgeEvents,
} satisfies EventTypes;

export type KnownEvents = typeof eventTypes;

const knownTypes: EventTypes = eventTypes;
const PURGE_RULES = new Map(Object.entries(knownTypes).map(([name, { purge }]) => [name, purge]));
const TOMBSTONE_TYPES = new Set(
  [...PURGE_RULES.values()].map((rule) => rule?.tombstoneType ?? ENTITY_PURGED),
);

export const getPurgeRule = (type: string): PurgeRule | undefined => PURGE_RULES.get(type);

export const isPurge = ({ type }: { type: string }): boolean => TOMBSTONE_TYPES.has(type);

export function readStringField(data: unknown, field: string): string | undefined {
  const value: unknown = Object(data)[field];
  return typeof value === "string" ? value : undefined;
}

/** Returns the id of the entity whose text `event` contains. A purge of that id erases the event. */
export function getContentId(event: { id: string; type: string; data?: unknown }): string | undefined {
  const rule = getPurgeRule(event.type);
  if (!rule) return undefined;
  return rule.idField ? readStringField(event.data, rule.idField) : event.id;
}
