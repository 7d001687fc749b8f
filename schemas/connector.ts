/** The connector protocol, and the record of an installed connector. */
import * as z from "zod";
import { VISIBILITIES } from "./curation.ts";

export const connectorName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,63}$/, "must be up to 64 lower-case letters, digits, dashes and underscores");

const property = z.looseObject({
  type: z.union([z.string(), z.array(z.string())]).optional(),
  description: z.string().optional(),
  enum: z.array(z.unknown()).optional(),
});

const resource = z.object({
  /** `<connector>.<resource>`. */
  name: z.string().min(1).max(200),
  description: z.string().default(""),
  parameters: z
    .looseObject({
      properties: z.record(z.string(), property).nullish(),
      required: z.array(z.string()).nullish(),
    })
    .default({}),
  summary_fields: z.array(z.string()).nullish(),
  summary_template: z.string().nullish(),
  field_visibility: z.record(z.string(), z.enum(VISIBILITIES)).nullish(),
  /** How long a response may be cached. */
  freshness_seconds: z.number().min(0).optional(),
  writes: z.boolean().optional(),
  /** The caller chooses the fields and their names, so field rules cannot be enforced. */
  free_form: z.boolean().optional(),
});

export type Resource = z.infer<typeof resource>;

/** The output of `--describe`. */
export const connectorDescription = z
  .array(z.object({ function: resource }).transform((entry) => entry.function))
  .min(1)
  .max(500);

/** A value of any other shape is a connector-specific field, and is ignored. */
export const warnings = z.array(z.string()).catch([]);

/** The fields of a call's output that Harbor reads. */
export const connectorResponse = z.object({
  data: z.unknown(),
  raw: z.unknown().optional(),
  meta: z.looseObject({ pagination: z.unknown().optional(), warnings: warnings.optional() }).nullish(),
  errors: z.array(z.looseObject({ code: z.string().default(""), message: z.string() })).nullish(),
});

/** `installed/<name>.json`. A built-in connector has no `program`. */
export const installation = z.object({
  program: z
    .object({ file: z.string().regex(/^[\w.-]+$/), sha256: z.string(), resources: z.array(resource) })
    .optional(),
  base_url: z.string().optional(),
});

export type Installation = z.infer<typeof installation>;

/** `contract.tests.json`. */
export const contract = z.object({
  cases: z
    .array(
      z.strictObject({
        name: z.string().optional(),
        resource: z.string(),
        params: z.record(z.string(), z.unknown()).nullish(),
        raw: z.boolean().optional(),
        /** `fields` requires at least one item, and those fields in every item. `error` is the expected error code. */
        expect: z
          .strictObject({ fields: z.array(z.string()).optional(), error: z.string().optional() })
          .optional(),
      }),
    )
    .min(1),
});
