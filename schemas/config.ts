/** `config.yaml` in the home. */
import * as z from "zod";
import { pattern } from "./pattern.ts";
import { STRATEGIES } from "./turns.ts";

const names = z.array(z.string().trim()).default([]);
const patterns = z.array(z.string().trim().pipe(pattern)).default([]);

/** An agent's capabilities. A skill that requires any other capability is hidden from it. */
export const capabilities = z.strictObject({
  allowed_tools: patterns,
  allowed_namespaces: patterns,
  allowed_tags: patterns,
  redact_pii: z.boolean().default(false),
});

export type Capabilities = z.infer<typeof capabilities>;

const settings = z.strictObject({
  skills: capabilities
    .extend({
      directory: z
        .strictObject({
          pinned: names,
          max_entries: z.int().min(1).max(200).default(30),
          selection: z.enum(["pinned_then_recent", "pinned_then_top"]).default("pinned_then_recent"),
        })
        .prefault({}),
    })
    .prefault({}),
  memory: z
    .strictObject({
      strategy: z.enum(STRATEGIES).default("truncation"),
      budget_tokens: z.int().min(50).default(4000),
    })
    .prefault({}),
});

/** Converts null to undefined recursively, because YAML parses a key whose children are commented out as null. */
const replaceNullValues = (value: unknown): unknown =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(
        Object.entries(value).map(([key, child]) => [key, replaceNullValues(child ?? undefined)]),
      )
    : value;

export const config = z.preprocess(replaceNullValues, settings);

export type Config = z.infer<typeof config>;
