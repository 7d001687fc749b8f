import * as z from "zod";
import { defineEventType } from "./event.ts";

export const ENTITY_PURGED = "entity.purged";

export const purgeEvents = {
  /** The tombstone of entities that declare a `PurgeRule`. It is written to each stream that holds their events. */
  [ENTITY_PURGED]: defineEventType({
    stream: "memory",
    v: 1,
    data: z.object({ ids: z.array(z.string()) }),
    getEntityIds: ({ ids }) => ids,
  }),
};
