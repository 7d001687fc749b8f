import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { compareEvents } from "../../../schemas/event.ts";
import { asOf, name, projectFilter } from "../../../schemas/fields.ts";
import { getContentId } from "../../../schemas/index.ts";
import { type Context, defineOperation } from "../../core/operation/index.ts";
import { listDirectory } from "../../platform/filesystem/index.ts";
import { readExclusions } from "../../sync/engine/index.ts";
import { listMatchingProjects, resolveRequestedProjects } from "../notes/index.ts";
import { FORGOTTEN_TEXT_NOTICE, type StreamEvent, serializeHistory } from "./history-file.ts";
import { iterateNoteLines, type NoteLine } from "./note-lines.ts";
import { writeLines } from "./write-lines.ts";

const exportInput = z.strictObject({
  path: z.string().optional().describe("The output path; by default standard output"),
  format: z
    .enum(["jsonl", "markdown", "history"])
    .default("jsonl")
    .describe("Current notes, a directory of Markdown files, or every event"),
  project: projectFilter,
  topic: name.optional().describe("Only this topic"),
  overwrite: z.boolean().optional().describe("Overwrite existing content at the path"),
  ...asOf,
});

type Input = z.output<typeof exportInput>;

export interface ExportResult {
  format: Input["format"];
  /** The number of notes, or of events for the history format. */
  count: number;
  path?: string;
}

/** Returns the current notes that match `input`, oldest first. */
async function listCurrentNotes(
  input: Input,
  context: Context,
): Promise<{ count: number; lines: Iterable<NoteLine> }> {
  const notes = await context.read(notesView, input.as_of);
  // "." must not widen to related projects, as it does for a read. Any other name is checked for typos.
  const resolveProjects = input.project === "." ? listMatchingProjects : resolveRequestedProjects;
  const filter = {
    topic: input.topic ? [input.topic] : undefined,
    project: input.project ? await resolveProjects(input.project, notes, context) : undefined,
  };
  const ids = new Set(notes.listIds(filter, "current").reverse());
  return { count: ids.size, lines: iterateNoteLines(ids, notes) };
}

async function* iterateAllEvents(
  input: Input,
  context: Context,
  writtenIds: Set<string>,
): AsyncGenerator<StreamEvent> {
  const { log } = context;
  const endPosition = await context.resolveLogPosition(input.as_of);
  const history = await context.read(historyView);
  // Repeat while the catalog changes, because a purge moves events from unread segments to new ones.
  for (let scannedRevision = -1; scannedRevision < log.catalog.revision;) {
    const since = scannedRevision;
    scannedRevision = log.catalog.revision;
    for (const segment of [...log.catalog.listSegments()].filter(({ revision }) => revision > since)) {
      const { events } = await log.readSegment(segment, { skip: (id) => writtenIds.has(id) });
      for (const event of events.sort(compareEvents)) {
        if (
          (endPosition && compareEvents(event, endPosition) > 0) ||
          history.isPurged(getContentId(event) ?? "")
        )
          continue;
        writtenIds.add(event.id);
        yield { stream: segment.stream, event };
      }
    }
  }
}

function* serializeLines(lines: Iterable<NoteLine>): Generator<string> {
  for (const line of lines) yield JSON.stringify(line);
}

function resolveDestination(
  { path: outputPath, format, overwrite }: Input,
  context: Context,
): string | NodeJS.WritableStream {
  if (!outputPath || outputPath === "-") {
    if (context.caller.streams && format !== "markdown") return context.caller.streams.output;
    throw new HarborError("invalid_input", `path is required for the ${format} format`);
  }
  const target = path.resolve(context.caller.workingDirectory, outputPath);
  const stat = fs.statSync(target, { throwIfNoEntry: false });
  if (stat && !(format === "markdown" ? stat.isDirectory() : stat.isFile())) {
    throw new HarborError(
      "conflict",
      `path: ${target} is not a ${format === "markdown" ? "directory" : "file"}`,
    );
  }
  const hasContent = stat?.isDirectory() ? listDirectory(target).length > 0 : (stat?.size ?? 0) > 0;
  if (hasContent && !overwrite)
    throw new HarborError(
      "conflict",
      `path: ${target} is not empty`,
      "Choose another path, or add overwrite.",
    );
  // Renaming over a symbolic link would replace the link and leave its target stale.
  return stat && fs.lstatSync(target).isSymbolicLink() ? fs.realpathSync(target) : target;
}

export const exportData = defineOperation({
  description: "Export the notes, or the complete history.",
  input: exportInput,
  library: "export",
  cli: {
    path: "export",
    section: "Home",
    arguments: "[path]",
    example: "harbor export vault --format markdown --project .",
    isBulk: true,
  },
  async run(input, context) {
    const { format } = input;
    const target = resolveDestination(input, context);
    const buildReply = (count: number): { data: ExportResult[] } => ({
      data: [{ format, count, ...(typeof target === "string" && { path: target }) }],
    });
    if (format === "history") {
      if (input.project || input.topic)
        throw new HarborError(
          "invalid_input",
          "format history does not support the project and topic filters",
        );
      const writtenIds = new Set<string>();
      await writeLines(
        serializeHistory(iterateAllEvents(input, context, writtenIds), readExclusions(context.home)),
        target,
      );
      context.warnings.add(FORGOTTEN_TEXT_NOTICE);
      return buildReply(writtenIds.size);
    }
    // Output to a stream cannot be retracted, so detect a corrupt snapshot before writing.
    (await context.views.open(notesView)).verifySnapshot();
    const { count, lines } = await listCurrentNotes(input, context);
    if (format === "markdown") {
      const { removePages, writeMarkdown } = await import("./write-markdown.ts");
      const notes = await context.read(notesView);
      removePages(String(target), (id) => !["current", "unknown"].includes(notes.getStatus(id)));
      writeMarkdown(String(target), lines);
    } else await writeLines(serializeLines(lines), target);
    return buildReply(count);
  },
});
