import * as z from "zod";
import { defineEventType } from "./event.ts";

/** In ascending order of detail. */
export const LAYERS = ["summary", "compact", "normalized", "raw"] as const;
export type Layer = (typeof LAYERS)[number];

/** In ascending order of sensitivity. */
export const VISIBILITIES = ["public", "internal", "confidential", "restricted"] as const;

const learned = z.object({
  /** `<source>/<tool>`. A `*` matches any source, or one segment of a route. */
  name: z.string(),
  fields: z.array(z.string()),
  template: z.string().optional(),
  /** The version that a rollback copied. */
  restores: z.int().optional(),
  /** Milliseconds since 1970, for a schema that was learned elsewhere and imported. */
  learned_at: z.int().optional(),
});

export type Learned = z.infer<typeof learned>;

export const curationEvents = {
  "schema.learned": defineEventType({
    stream: "memory",
    v: 1,
    data: learned,
    getEntityIds: ({ name }) => [name],
    purge: { kind: "schema", groupFields: ["name"] },
  }),
};

/** The first line of a stored result. Its text follows. */
export const resultHeader = z.object({
  source: z.string(),
  tool: z.string(),
  /** The arguments or the URL, truncated. */
  request: z.string(),
  /** The caller's project. */
  project: z.string().optional(),
  /** The caller's role, if its rules deny `project`. A role can always read its own results. */
  role: z.string().optional(),
  /** The curation settings that the connector declares for its results. */
  declared: z
    .object({
      fields: z.array(z.string()).nullish(),
      template: z.string().nullish(),
      visibility: z.record(z.string(), z.enum(VISIBILITIES)).nullish(),
    })
    .optional(),
});

export type ResultHeader = z.infer<typeof resultHeader>;

export const cachePointer = z.object({
  id: z.string(),
  at: z.number(),
  until: z.number(),
  /** What the adapter needs, in addition to the text, to rebuild the response. */
  extra: z.record(z.string(), z.unknown()),
});

export type CachePointer = z.infer<typeof cachePointer>;

/** One line of a file under `activity/`. */
export const callRecord = z.object({
  at: z.number(),
  source: z.string(),
  tool: z.string(),
  id: z.string().optional(),
  how: z.enum(["whole", "compacted", "schema", "drift"]),
  cached: z.boolean().optional(),
  raw_bytes: z.number(),
  sent_bytes: z.number(),
});

export type CallRecord = z.infer<typeof callRecord>;
