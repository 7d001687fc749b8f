/** Reads the notes, links and schemas of an oSEAItic Harbor home, without modifying it. */
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import type { Learned } from "../../../schemas/curation.ts";
import { listDirectory } from "../../platform/filesystem/index.ts";
import { type ImportContext, type IncomingNote, parseIncomingNote } from "./incoming.ts";
import { isMarkdown, readFile } from "./source.ts";

const text = z.string().nullish();
const storedObjectSchema = z.object({
  id: z.string(),
  schema: text,
  resource: text,
  connector: text,
  author: text,
  session_id: text,
  created_at: text,
  refs: z.array(z.string()).nullish(),
  layers: z.object({ summary: text }).nullish(),
});
const learnedSchemaFile = z.object({
  tool_name: z.string().min(1),
  summary_fields: z.array(z.string().min(1)).min(1),
  summary_template: text,
  learned_at: z.iso.datetime({ offset: true }).transform(Date.parse),
  version: z.int().default(0),
});
const graphSchema = z.object({ edges: z.array(z.object({ from: z.string(), to: z.string() })).nullish() });

export const WORKLOG_FILE = "worklog.db";

const getObjectsDirectory = (home: string) => path.join(home, "memory", "objects");

const listJsonFiles = (directory: string) =>
  listDirectory(directory)
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map((name) => path.join(directory, name));

/** Any project may have a `schemas` directory, so it counts only if it has a versioned `*.v1.json` file. */
export const isOseaiticHome = (directory: string): boolean =>
  fs.existsSync(getObjectsDirectory(directory)) ||
  fs.existsSync(path.join(directory, WORKLOG_FILE)) ||
  (!listDirectory(directory).some(isMarkdown) &&
    listDirectory(path.join(directory, "schemas")).some((name) => name.endsWith(".v1.json")));

/** oSEAItic Harbor writes without locking and can leave partial files, which it also skips. */
async function readJson<T>(
  file: string,
  schema: z.ZodType<T>,
  importContext: ImportContext,
): Promise<T | undefined> {
  try {
    return schema.parse(JSON.parse(await readFile(file)));
  } catch {
    importContext.warn(`Skipped ${file}: it cannot be parsed.`);
    return undefined;
  }
}

export async function readOseaiticNotes(home: string, importContext: ImportContext): Promise<IncomingNote[]> {
  const notesById = new Map<
    string,
    { file: string; object: z.infer<typeof storedObjectSchema>; refs: Set<string> }
  >();
  for (const file of listJsonFiles(getObjectsDirectory(home))) {
    const object = await readJson(file, storedObjectSchema, importContext);
    if (object?.schema === "harbor.note.v1" && object.layers?.summary?.trim())
      notesById.set(object.id, { file, object, refs: new Set(object.refs) });
  }
  const graphFile = path.join(home, "memory", "graph.json");
  const edges =
    (fs.existsSync(graphFile) && (await readJson(graphFile, graphSchema, importContext))?.edges) || [];
  const edgeKeys = new Set(edges.map(({ from, to }) => `${from} ${to}`));
  for (const { from, to } of edges) {
    // oSEAItic Harbor links a session's notes bidirectionally. Harbor groups them by session instead.
    const session = notesById.get(from)?.object.session_id;
    const isSessionLink =
      session && session === notesById.get(to)?.object.session_id && edgeKeys.has(`${to} ${from}`);
    if (!isSessionLink) notesById.get(from)?.refs.add(to);
  }
  const incoming: IncomingNote[] = [];
  for (const { file, object, refs } of notesById.values()) {
    const { resource, layers, ...fields } = object;
    const topic = !resource || resource === "_context" ? "general" : resource;
    incoming.push(
      await parseIncomingNote(
        file,
        { ...fields, topic, note: layers?.summary, refs: [...refs].filter((ref) => notesById.has(ref)) },
        importContext,
      ),
    );
  }
  return incoming;
}

/** Returns every version, oldest first. oSEAItic tool names have no source, so each schema applies to all sources. */
export async function readOseaiticSchemas(home: string, importContext: ImportContext): Promise<Learned[]> {
  const versions = new Map<string, z.infer<typeof learnedSchemaFile>>();
  for (const file of listJsonFiles(path.join(home, "schemas"))) {
    const schema = await readJson(file, learnedSchemaFile, importContext);
    if (schema) versions.set(`${schema.version} ${schema.tool_name}`, schema);
  }
  const { redactor } = importContext;
  return [...versions.values()]
    .sort((a, b) => a.version - b.version)
    .map(({ tool_name, summary_fields, summary_template, learned_at }) => ({
      name: `*/${redactor.redactText(tool_name)}`,
      fields: summary_fields.map((field) => redactor.redactText(field)),
      template: redactor.redactText(summary_template || undefined),
      learned_at,
    }));
}
