import * as z from "zod";
import type { Envelope } from "../../../schemas/envelope.ts";
import { type Context, defineOperation, toProblem } from "../../core/operation/index.ts";
import { requireSyncAccount } from "./account.ts";

export interface SyncCounts {
  /** `sent` and `received` are event counts. */
  sent: number;
  received: number;
}

export async function syncNow(context: Context): Promise<SyncCounts> {
  const { log, views, caller } = context;
  const syncAccount = requireSyncAccount(log.home);
  const { SyncEngine } = await import("./engine.ts");
  const engine = new SyncEngine(log, views);
  const { sent, received } = await context.withLock("sync", () =>
    engine.syncOnce(syncAccount, caller.onProgress, caller.signal),
  );
  if (!context.resources.canSpawnProcesses) await engine.runMaintenanceIfDue();
  return { sent, received };
}

export const runSync = defineOperation({
  description: "Send and receive all events now. Succeeds only after the remote has stored them.",
  input: z.strictObject({}),
  library: "sync",
  cli: { path: "sync", section: "Sync", example: "harbor sync", isBulk: true },
  run: async (_input, context) => ({ data: [await syncNow(context)] }),
});

/** Syncs continuously until `stop` is aborted, and reports each cycle that transferred events or failed. */
export async function watchSync(
  { log, views }: Pick<Context, "log" | "views">,
  stop: AbortSignal,
  report: (envelope: Envelope<SyncCounts>) => void,
): Promise<void> {
  requireSyncAccount(log.home);
  const { SyncEngine } = await import("./engine.ts");
  let isFirst = true;
  await new SyncEngine(log, views).watch(stop, (outcome) => {
    if (outcome instanceof Error) report({ data: [], meta: {}, errors: [toProblem(outcome, log.home)] });
    else if (isFirst || outcome.sent + outcome.received > 0)
      report({ data: [{ sent: outcome.sent, received: outcome.received }], meta: {}, errors: [] });
    isFirst = outcome instanceof Error;
  });
}
