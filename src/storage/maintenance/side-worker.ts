/** The entry point of the thread of a `HistoryViewWorker`. */
import { parentPort, workerData } from "node:worker_threads";
import { historyView } from "../../../projections/history/index.ts";
import { Log } from "../log/index.ts";
import { Views } from "../views/index.ts";
import type { HistoryWorkerCommand, HistoryWorkerMode } from "./history-view-worker.ts";

const { home, job }: { home: string; job: HistoryWorkerMode } = workerData;
const views = new Views(new Log(home));
let commandQueue: Promise<unknown> = job === "rebuild" ? views.rebuild([historyView]) : Promise.resolve();

parentPort?.on("message", (command: HistoryWorkerCommand) => {
  commandQueue = commandQueue.then(async () => {
    if (command === "catch up") return views.open(historyView);
    await views.saveSnapshot(historyView);
    parentPort?.close();
    return views.close();
  });
});
