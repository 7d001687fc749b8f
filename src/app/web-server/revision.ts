import type { Context } from "../../core/operation/index.ts";
import { CallJournal } from "../../storage/results/index.ts";

/** Returns a value that changes with the log or the metrics. It opens no view, so pages can poll it every second. */
export function getRevision(context: Context): string {
  const { catalog } = context.log;
  catalog.refresh();
  return `${catalog.revision}-${context.getService(CallJournal).readRecentRecords()[0]?.at ?? 0}`;
}
