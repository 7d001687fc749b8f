import { createHash } from "node:crypto";
import * as z from "zod";
import { historyView } from "../../../projections/history/index.ts";
import { projections } from "../../../projections/index.ts";
import type { Problem } from "../../../schemas/envelope.ts";
import { LOCAL_COUNTERPARTS } from "../../../schemas/sync.ts";
import { defineOperation } from "../../core/operation/index.ts";
import { View } from "../../storage/views/index.ts";
import { inspectLog } from "./inspect.ts";

const MAX_FAULTS = 25;

function hashStream(stream: string, views: View[]): string {
  const hash = createHash("sha256");
  for (const view of views)
    for (const row of view.fold.iterateContents(stream)) hash.update(JSON.stringify(row));
  return hash.digest("hex");
}

export const verifyHome = defineOperation({
  description: "Verify every file and entry, replay the full log, and compare the result with the views.",
  input: z.strictObject({}),
  library: "verify",
  cli: { path: "audit verify", section: "History", example: "harbor audit verify", isBulk: true },
  async run(_input, context) {
    const { log, views } = context;
    // The history view is first in both lists, so they are hashed in the same order.
    const otherProjections = projections.filter((projection) => projection !== historyView);
    const live = await views.openAll([historyView, ...otherProjections]);
    const { replayed: history, faults } = await inspectLog(context);
    const replayed: View[] = [history];
    using disposables = new DisposableStack();
    disposables.defer(() => {
      for (const view of replayed) view.close();
    });
    replayed.push(...(await views.replayAll(otherProjections)));
    // Local-only events share views with synced events, and must not affect the synced streams' hashes.
    const localStreams = new Set(LOCAL_COUNTERPARTS.values());
    const hasLocalEvents = history.reader.listStreamCounts().some(({ stream }) => localStreams.has(stream));
    const comparable = [...replayed];
    for (const [index, { projection }] of hasLocalEvents ? replayed.entries() : []) {
      if (projection.streams === "all" || !projection.streams.some((stream) => localStreams.has(stream)))
        continue;
      const streams = projection.streams.filter((stream) => !localStreams.has(stream));
      comparable[index] = disposables.adopt(await views.replay({ ...projection, streams }), (view) =>
        view.close(),
      );
    }

    await View.catchUp(log, [...new Set([...live, ...replayed, ...comparable])]);

    const problems = faults.map(({ message, fix }): Problem => ({ code: "damaged", message, hint: fix }));
    const counts = new Map(history.reader.listStreamCounts().map(({ stream, events }) => [stream, events]));
    const streams = new Set([
      ...counts.keys(),
      ...[...log.catalog.listSegments()].map(({ stream }) => stream),
    ]);
    const data = [...streams].sort().map((stream) => {
      const hash = hashStream(stream, replayed);
      if (hash !== hashStream(stream, live)) {
        problems.unshift({
          code: "damaged",
          message: `The views of the ${stream} stream differ from a replay of the log`,
          hint: 'Repair any log file listed in these errors. If none is listed, run "harbor rebuild".',
        });
      }
      return {
        stream,
        events: counts.get(stream) ?? 0,
        hash: hasLocalEvents ? hashStream(stream, comparable) : hash,
      };
    });
    return { data, meta: { faults: problems.length }, errors: problems.slice(0, MAX_FAULTS) };
  },
});
