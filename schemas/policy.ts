/** The policy file. Every object is strict, because ignoring a misspelled rule would grant access. */
import * as z from "zod";
import { capabilities } from "./config.ts";
import { LAYERS, VISIBILITIES } from "./curation.ts";
import { createPatternMap, pattern, toolPattern } from "./pattern.ts";

const visibility = z.enum(VISIBILITIES);
const patterns = z.array(pattern);
const labels = createPatternMap(visibility).default({});

const rules = z.strictObject({
  connectors: createPatternMap(z.array(toolPattern)).optional(),
  tools: patterns.optional(),
  max_visibility: visibility.default("public"),
  field_overrides: labels,
  max_layer: z.enum(LAYERS).default("raw"),
  notes: z
    .strictObject({
      topics: patterns.optional(),
      connectors: patterns.optional(),
      authors: patterns.optional(),
      projects: patterns.optional(),
    })
    .optional(),
  skills: capabilities.optional(),
  write: z.boolean().default(true),
});

export type Rules = z.infer<typeof rules>;

export const policy = z.strictObject({ field_overrides: labels, roles: createPatternMap(rules) });
