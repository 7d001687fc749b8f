import fs from "node:fs";
import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { notesView } from "../../../projections/notes/index.ts";
import { millisToLastStamp } from "../../../schemas/event.ts";
import { asOf } from "../../../schemas/fields.ts";
import { countDamagedFiles, defineOperation, RECALL_PERMISSION } from "../../core/operation/index.ts";
import { STORAGE_FORMAT, TOLERATED_SKEW_MS } from "../../storage/log/index.ts";
import { listSnapshots } from "../../storage/views/index.ts";
import { summarizeSync } from "../../sync/engine/index.ts";

const sumNumbers = (numbers: number[]) => numbers.reduce((total, value) => total + value, 0);

export const getStatus = defineOperation({
  description: "Show storage statistics and known problems.",
  input: z.strictObject(asOf),
  permission: RECALL_PERMISSION,
  library: "status",
  web: "status",
  cli: { path: "status", section: "Home", example: "harbor status" },
  async run(input, context) {
    const { log } = context;
    const [notes, { project }] = await Promise.all([
      context.read(notesView, input.as_of),
      context.getWorkspace(),
    ]);
    const history = await context.read(historyView, input.as_of);
    const streams = history.listStreamCounts();
    const segments = [...log.catalog.listSegments()].filter(({ files }) => files.size > 0);
    const files = segments.flatMap((segment) => [...segment.files.values()]);
    const damage = log.listDamage();
    const damagedCount = await countDamagedFiles(context.resources);
    const row = {
      home: log.home,
      format: STORAGE_FORMAT,
      device: log.account?.device ?? null,
      project: project ?? null,
      healthy: damagedCount === 0,
      notes: notes.size,
      superseded: notes.countSuperseded(),
      forgotten: notes.countForgotten(),
      events: sumNumbers(streams.map(({ events }) => events)),
      unknown_events: sumNumbers(streams.map(({ unknown }) => unknown)),
      future_events: history.countEventsInRange(millisToLastStamp(context.now() + TOLERATED_SKEW_MS)),
      streams,
      segments: segments.length,
      log_files: files.length,
      log_bytes: sumNumbers(files.map(({ bytes }) => bytes)),
      view_bytes: sumNumbers(
        listSnapshots(log.home).map(({ file }) => fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0),
      ),
      sync: summarizeSync(log),
      damaged_files: damagedCount,
      damaged: damage.slice(0, 20),
    };
    return { data: [row] };
  },
});
