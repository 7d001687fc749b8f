/** Detects the format of an import source and dispatches to its reader. */
import fs from "node:fs";
import path from "node:path";
import { notesView } from "../../../projections/notes/index.ts";
import type { Learned } from "../../../schemas/curation.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import type { Context } from "../../core/operation/index.ts";
import { quoteValue, readText } from "../../platform/text/index.ts";
import { shareToken } from "../../sync/remote/index.ts";
import { type HistoryFile, isHistory, type LocatedEvent, readHistory } from "./history-file.ts";
import type { ImportContext, IncomingNote } from "./incoming.ts";
import { readNotes } from "./read-notes.ts";
import { isOseaiticHome, readOseaiticNotes, readOseaiticSchemas, WORKLOG_FILE } from "./read-oseaitic.ts";
import { isServerMemory, readServerMemory } from "./read-server-memory.ts";
import { readShare } from "./read-share.ts";
import { readWorklog } from "./read-worklog.ts";
import { isMarkdown, MAX_FILE_BYTES, parseJsonLines, readFile } from "./source.ts";
import { isSqlite } from "./sqlite-file.ts";

export const FORMATS = ["jsonl", "markdown", "history", "server-memory", "oseaitic", "worklog"] as const;
export type Format = (typeof FORMATS)[number];

interface ImportSource {
  path: string;
  format?: Format | undefined;
  insecure?: boolean | undefined;
}

type ParsedSource =
  | { format: Format; notes: IncomingNote[]; schemas?: Learned[]; worklog?: LocatedEvent[] | undefined }
  | ({ format: "history" | "worklog" } & HistoryFile);

/** Returns undefined if the format depends on the content. `stat` is undefined for standard input. */
function detectPathFormat(target: string, stat: fs.Stats | undefined): Format | undefined {
  if (stat?.isDirectory()) return isOseaiticHome(target) ? "oseaitic" : "markdown";
  if (isMarkdown(target)) return "markdown";
  return stat?.isFile() && isSqlite(target) ? "worklog" : undefined;
}

function detectJsonLinesFormat(firstValue: unknown): Format {
  if (isHistory(firstValue)) return "history";
  return isServerMemory(firstValue) ? "server-memory" : "jsonl";
}

/** Describes the kind of source that `format` requires, or returns undefined if the source is of that kind. */
function findUnmetRequirement(
  format: Format | undefined,
  pathFormat: Format | undefined,
  stat: fs.Stats | undefined,
): string | undefined {
  switch (format) {
    case "oseaitic":
      return pathFormat === format ? undefined : "an oSEAItic Harbor home directory";
    case "worklog":
      return pathFormat === format ? undefined : "a SQLite file";
    case "markdown":
      return stat ? undefined : "a file or directory";
    default:
      return stat?.isDirectory() ? "a file" : undefined;
  }
}

async function readJsonLinesSource(
  text: string,
  source: string,
  requestedFormat: Format | undefined,
  importContext: ImportContext,
): Promise<ParsedSource> {
  const [first] = parseJsonLines(text, source);
  const format = requestedFormat ?? detectJsonLinesFormat(first?.value);
  const lines = parseJsonLines(text, source);
  if (format === "history") return { format, ...readHistory(lines, source) };
  return { format, notes: await (format === "jsonl" ? readNotes : readServerMemory)(lines, importContext) };
}

export async function readSource(
  input: ImportSource,
  importContext: ImportContext,
  context: Context,
): Promise<ParsedSource> {
  if (
    shareToken.matches(input.path) &&
    !fs.existsSync(path.resolve(context.caller.workingDirectory, input.path))
  )
    return { format: "jsonl", notes: await readShare(input.path, input.insecure, importContext) };
  const stdin = input.path === "-" ? context.caller.streams?.input : undefined;
  const target = path.resolve(context.caller.workingDirectory, input.path);
  const stat = stdin ? undefined : fs.statSync(target, { throwIfNoEntry: false });
  if (!stdin && !stat) throw new HarborError("not_found", `path: file or directory ${target} not found`);
  const pathFormat = detectPathFormat(target, stat);
  const format = input.format ?? pathFormat;
  const requirement = findUnmetRequirement(format, pathFormat, stat);
  if (requirement)
    throw new HarborError(
      "invalid_input",
      `path: format "${format}" requires ${requirement}, got ${quoteValue(input.path)}`,
    );
  if (format === "worklog") return { format, events: await readWorklog(target, importContext) };
  if (format === "oseaitic") {
    const database = path.join(target, WORKLOG_FILE);
    return {
      format,
      notes: await readOseaiticNotes(target, importContext),
      schemas: await readOseaiticSchemas(target, importContext),
      worklog: fs.existsSync(database) ? await readWorklog(database, importContext) : undefined,
    };
  }
  if (format === "markdown") {
    const { readMarkdown } = await import("./read-markdown.ts");
    return {
      format,
      notes: await readMarkdown(
        target,
        importContext,
        await context.read(notesView),
        context.resources.workspaces,
      ),
    };
  }
  const source = stdin ? "standard input" : input.path;
  const text = await (stdin ? readText(stdin, source, MAX_FILE_BYTES) : readFile(target));
  return readJsonLinesSource(text, source, format, importContext);
}
