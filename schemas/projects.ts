import * as z from "zod";
import { defineEventType } from "./event.ts";

/** Always syncs, so that an exclusion reaches every device. It is small, so its view opens quickly. */
export const PROJECTS = "projects";
/** Replaces `projects` for aliases whose names must stay on the device. */
export const LOCAL_PROJECTS = "projects_local";

const common = { stream: PROJECTS, v: 1, getEntityIds: () => [] };

/** Exclusions hold digests of names, so that they do not disclose a name to devices that lack it. */
export const projectEvents = {
  "project.merged": defineEventType({ ...common, data: z.object({ from: z.string(), into: z.string() }) }),
  "project.excluded": defineEventType({
    ...common,
    data: z.object({
      digest: z.string(),
      /** Data stored under these is excluded too. Forks can share them, so they exclude no repository. */
      related_digests: z.array(z.string()),
    }),
  }),
  "project.included": defineEventType({ ...common, data: z.object({ digest: z.string() }) }),
};
