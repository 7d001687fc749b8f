import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { millisToLastStamp, stampToMillis } from "../../../schemas/event.ts";
import { defineOperation, RECALL_PERMISSION } from "../../core/operation/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";

const PERIOD_COUNT = 72;

export const getActivity = defineOperation({
  description: "Count the events in equal periods, from the first event to the latest.",
  input: z.strictObject({}),
  permission: RECALL_PERMISSION,
  web: "activity",
  async run(_, context) {
    const history = await context.read(historyView);
    // Exclude future events: one from a clock that is years ahead would compress the rest into one period.
    const filter = { upTo: await context.resolveLogPosition("now") };
    const [first] = history.listEvents(filter, "ASC", 1);
    const [last] = history.listEvents(filter, "DESC", 1);
    if (!first || !last) return { data: [] };
    const start = stampToMillis(first.stamp);
    const periodMs = Math.ceil((stampToMillis(last.stamp) - start + 1) / PERIOD_COUNT);
    const data = Array.from({ length: PERIOD_COUNT }, (_, index) => {
      const since = start + index * periodMs;
      const until = since + periodMs - 1;
      return {
        since: formatIsoTime(since),
        until: formatIsoTime(until),
        events: history.countEventsInRange(millisToLastStamp(since - 1), millisToLastStamp(until)),
      };
    });
    return { data };
  },
});
