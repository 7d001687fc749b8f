/** The project of the entity that an event creates, which a role's `projects` rule is matched against. */
import * as z from "zod";
import type { Role } from "./role.ts";

/** Only these events name the project. Later events of the entity refer to it by id. */
export const CREATION_TYPES: ReadonlySet<string> = new Set([
  "note.remembered",
  "note.restored",
  "feature.started",
  "run.started",
  "eval.started",
]);

const projectData = z.object({ project: z.string().optional(), kind: z.string().optional() });

interface EventPayload {
  type: string;
  data?: unknown;
}

/** True if the event creates an entity in a project that the role may not access, or in an unreadable one. */
export function createsDeniedEntity(event: EventPayload, role: Role): boolean {
  if (!role.hasProjectRules || !CREATION_TYPES.has(event.type)) return false;
  const { data } = projectData.safeParse(event.data);
  // An evaluation of sessions can quote transcripts of any project, whichever project started it.
  if (event.type === "eval.started" && data?.kind === "sessions") return true;
  return data === undefined || !role.allowsProject(data.project);
}

/** Throws `forbidden` if one of the events creates an entity outside the role's projects. */
export function assertWritable(events: EventPayload[], role: Role): void {
  const deniedEvent = events.find((event) => createsDeniedEntity(event, role));
  if (deniedEvent) role.assertProject(projectData.safeParse(deniedEvent.data).data?.project);
}
