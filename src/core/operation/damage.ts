import { historyView } from "../../../projections/history/index.ts";
import type { Resources } from "./resources.ts";

/** Returns the number of damaged log files plus the number of committed ones that were deleted. */
export async function countDamagedFiles({ log, views }: Resources): Promise<number> {
  const missingCount = await views.retryOnCorruptSnapshot(() =>
    log.lossDetector.countMissingCommits(async () => {
      // An open view can still hold the events of a deleted file.
      views.reopen(historyView);
      const { checkpoint } = await views.open(historyView);
      return (eventId) => checkpoint.findFirstSegmentKey(eventId) !== undefined;
    }),
  );
  return log.listDamage().length + missingCount;
}
