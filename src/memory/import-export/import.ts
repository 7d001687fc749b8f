import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { projections } from "../../../projections/index.ts";
import { learnedView } from "../../../projections/learned.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { HarborError } from "../../../schemas/envelope.ts";
import { name } from "../../../schemas/fields.ts";
import { isPurge } from "../../../schemas/index.ts";
import { type Context, defineOperation, type EventDraft, type Reply } from "../../core/operation/index.ts";
import { createRedactor } from "../../core/secrets.ts";
import { formatCount } from "../../platform/text/index.ts";
import {
  erasePurgedData,
  HistoryViewWorker,
  MIN_EVENTS_FOR_WORKER,
  runMaintenance,
} from "../../storage/maintenance/index.ts";
import { mergeExclusions } from "../../sync/engine/index.ts";
import { parseProjectName, resolveProjectName } from "../notes/index.ts";
import type { StreamEvent } from "./history-file.ts";
import { type ImportContext, listFormerProjectNames } from "./incoming.ts";
import { type ImportStats, planNoteImport, planSchemas } from "./plan.ts";
import { planHistory } from "./plan-history.ts";
import { FORMATS, type Format, readSource } from "./read.ts";

const importInput = z.strictObject({
  path: z.string().min(1).describe('A file, a directory, a share token, or "-" for standard input'),
  format: z.enum(FORMATS).optional().describe("The input format; by default detected from the content"),
  project: name.optional().describe('Put the notes in this project: "." is the current one, or "global"'),
  insecure: z.boolean().optional().describe("Allow a share over plain ws:// to a non-loopback host"),
  dry_run: z.boolean().optional().describe("Validate and count without writing"),
});

type Input = z.output<typeof importInput>;

/** For a history or a worklog, the counts are of events. */
export interface ImportResult extends ImportStats {
  format: Format;
  /** The number of schema versions, for an oSEAItic home. `feature_events` counts its worklog events. */
  schemas?: number;
  feature_events?: number;
}

/** Below this event count, replaying the events is faster than writing snapshots. */
const MIN_SNAPSHOT_EVENTS = 100;

async function createImportContext(input: Input, context: Context): Promise<ImportContext> {
  const notes = await context.read(notesView);
  const workspace = input.project === "." ? await context.getWorkspace() : {};
  return {
    redactor: await createRedactor(context),
    project: input.project === undefined ? undefined : await resolveProjectName(input.project, context),
    formerNames: await listFormerProjectNames(workspace),
    resolveProjectName: async (name) => (name.startsWith("path:") ? name : parseProjectName(name, context)),
    isKnown: (id) => notes.getStatus(id) !== "unknown",
    warn: (message) => context.warnings.size < 10 && context.warnings.add(message),
  };
}

async function writeEvents(events: StreamEvent[], context: Context): Promise<void> {
  const { log, views } = context;
  const byStream = Map.groupBy(await context.routeEvents(events), ({ stream }) => stream);
  const isBulk = events.length >= MIN_SNAPSHOT_EVENTS;
  const hasPurge = events.some(({ event }) => isPurge(event));
  await using historyWorker =
    events.length >= MIN_EVENTS_FOR_WORKER ? new HistoryViewWorker(log.home, "follow") : undefined;
  let done = 0;
  await log.recoverUnjournaledChunks("memory");
  for (const [stream, streamEvents] of byStream) {
    const batch = streamEvents.map(({ event }) => event);
    for await (const count of log.appendInBulk(stream, batch)) {
      historyWorker?.catchUp();
      // Update the views after every commit, while its events are still cached and need no decoding.
      if (isBulk)
        await views.openAll(projections.filter((projection) => projection !== historyWorker?.projection));
      done += count;
      context.caller.onProgress?.({ step: "Importing", done, total: events.length });
    }
  }
  if (hasPurge) await erasePurgedData(log, views);
  await historyWorker?.finish(views);
  if (isBulk) await runMaintenance(log, views);
}

const countUnknownEvents = async (context: Context) =>
  (await context.read(historyView)).listStreamCounts().reduce((sum, { unknown }) => sum + unknown, 0);

export const importData = defineOperation({
  description: "Import notes or a history. The whole input is validated first, and the import is idempotent.",
  input: importInput,
  library: "import",
  cli: {
    path: "import",
    section: "Home",
    arguments: "<path>",
    example: "harbor import CLAUDE.md --dry-run",
    isBulk: true,
  },
  async run(
    input,
    context,
  ): Promise<Reply<ImportResult, { dry_run?: true; redacted?: Record<string, number> }>> {
    const importContext = await createImportContext(input, context);
    const parsedSource = await readSource(input, importContext, context);
    const meta = { ...importContext.redactor.getMeta(), ...(input.dry_run && { dry_run: true as const }) };
    if ("events" in parsedSource) {
      if (input.project)
        throw new HarborError(
          "invalid_input",
          `project: not supported for the ${parsedSource.format} format`,
        );
      const { newEvents, stats } = await planHistory(parsedSource.events, context);
      const unknownCountBefore = await countUnknownEvents(context);
      if (!input.dry_run) mergeExclusions(context.log, parsedSource.exclusions);
      if (!input.dry_run) await writeEvents(newEvents, context);
      const addedUnknownCount = (await countUnknownEvents(context)) - unknownCountBefore;
      if (addedUnknownCount > 0)
        context.warnings.add(
          `This version cannot interpret ${formatCount(addedUnknownCount, "event")}: stored, but with no effect.`,
        );
      return { data: [{ format: parsedSource.format, ...stats }], meta };
    }
    if (parsedSource.notes.length === 0 && !parsedSource.schemas?.length && !parsedSource.worklog?.length)
      context.warnings.add(`${input.path} contains no notes.`);
    const { writes, stats } = planNoteImport(parsedSource.notes, await context.read(notesView));
    const learned =
      parsedSource.schemas && planSchemas(parsedSource.schemas, await context.read(learnedView));
    const features = parsedSource.worklog && (await planHistory(parsedSource.worklog, context)).newEvents;
    const createStreamEvent = ({ stream, ...draft }: EventDraft) => ({
      stream,
      event: context.log.createEvent(draft),
    });
    if (!input.dry_run)
      await writeEvents(
        [...writes, ...(learned ?? [])].map(createStreamEvent).concat(features ?? []),
        context,
      );
    const extraCounts = {
      ...(learned && { schemas: learned.length }),
      ...(features && { feature_events: features.length }),
    };
    return { data: [{ format: parsedSource.format, ...stats, ...extraCounts }], meta };
  },
});
