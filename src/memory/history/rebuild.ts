import * as z from "zod";
import { projections } from "../../../projections/index.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { countSegmentEntries } from "../../storage/log/index.ts";
import { HistoryViewWorker, MIN_EVENTS_FOR_WORKER, runMaintenance } from "../../storage/maintenance/index.ts";

export const rebuildViews = defineOperation({
  description: "Rebuild the views from the log.",
  input: z.strictObject({}),
  library: "rebuild",
  cli: { path: "rebuild", section: "History", example: "harbor rebuild", isBulk: true },
  async run(_input, { log, views, caller }) {
    log.rescan();
    const segments = [...log.catalog.listSegments()].filter(
      (segment) => log.listUnreadFiles(segment).length > 0,
    );
    const entries = segments.reduce((sum, segment) => sum + countSegmentEntries(segment), 0);
    await using historyWorker =
      entries >= MIN_EVENTS_FOR_WORKER ? new HistoryViewWorker(log.home, "rebuild") : undefined;
    const mainThreadProjections = projections.filter(
      (projection) => projection !== historyWorker?.projection,
    );
    const total = segments.length;
    let done = 0;
    await views.rebuild(mainThreadProjections, () =>
      caller.onProgress?.({ step: "Replaying segments", done: Math.min(++done, total), total }),
    );
    if (log.account) {
      for (const projection of mainThreadProjections) await views.saveSnapshot(projection);
      await historyWorker?.finish(views);
      await runMaintenance(log, views);
    }
    const rebuilt = await views.openAll(projections);
    const data = rebuilt.map(({ projection, appliedCounts }) => ({
      view: projection.name,
      events: appliedCounts.events,
    }));
    return { data };
  },
});
