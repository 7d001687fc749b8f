/** Input fields shared by several operations, so that each has one validation rule and one description. */
import * as z from "zod";
import { NOTE_KINDS } from "./memory.ts";

export const MAX_NOTE_BYTES = 4 << 20;
const MAX_NAME_LENGTH = 256;
const MAX_IDS = 10_000;
export const MAX_KEYWORDS = 32;
export const MAX_FILES = 1000;
const MAX_PATH_LENGTH = 1024;
export const DEFAULT_BUDGET = 4000;

export const noteId = z.string().regex(/^\w[\w.:-]{0,127}$/, "must be a note id such as mem_4k2x9q7w1m3b5d");

export const noteIds = z.array(noteId).max(MAX_IDS).meta({ parted: "words" });

/** A topic, author, session, connector or project. */
export const name = z
  .string()
  .trim()
  .min(1, "must not be empty")
  .max(MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters`)
  .overwrite((text) => text.toWellFormed());

export const noteText = z
  .string()
  .refine((text) => text.length <= MAX_NOTE_BYTES && Buffer.byteLength(text) <= MAX_NOTE_BYTES, {
    message: `must be at most ${MAX_NOTE_BYTES >> 20} MiB`,
    params: { code: "too_large" },
    abort: true,
  })
  .refine((text) => /\S/.test(text), "must not be empty")
  .overwrite((text) => text.replace(/^\uFEFF+/, "").toWellFormed());

export const noteKind = z.enum(NOTE_KINDS);

export const keywordList = z.array(name).max(MAX_KEYWORDS).meta({ parted: "commas" });

export const filePaths = z
  .array(
    z
      .string()
      .trim()
      .min(1)
      .max(MAX_PATH_LENGTH)
      .overwrite((text) => text.toWellFormed()),
  )
  .max(MAX_FILES)
  .meta({ parted: "commas" });

export const time = z.string().trim().max(100);

export const asOf = { as_of: time.optional().describe("As it was at this time or event id") };

export const defineBudgetField = (tokens = DEFAULT_BUDGET) =>
  z.int().min(200).max(100_000_000).default(tokens).describe("Max tokens");

export const definePagingFields = (limit: number) => ({
  limit: z.int().min(1).max(10_000_000).default(limit).describe("Max results"),
  offset: z.int().min(0).default(0).describe("Rows to skip"),
  budget: defineBudgetField(),
});

export const projectFilter = name.optional().describe('Only this project: "." is the current one');

export const allProjects = z.boolean().optional().describe("Other projects too");
