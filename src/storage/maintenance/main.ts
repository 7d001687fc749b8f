/** The short-lived child process that runs maintenance, so that servers neither block nor allocate memory for it. */

import { logDebug } from "../../platform/debug.ts";
import { PidFile } from "../../platform/filesystem/index.ts";
import { Log } from "../log/index.ts";
import { Views } from "../views/index.ts";
import { runMaintenance } from "./tasks.ts";

async function main(home: string): Promise<void> {
  const log = new Log(home);
  const views = new Views(log);
  logDebug("Maintenance started");
  try {
    await runMaintenance(log, views);
    logDebug(`Maintenance finished: ${views.listOpenViews().length} views are up to date`);
  } finally {
    new PidFile(home, "upkeep").release();
  }
  // A process that erased text during the first run saw the PID file and started no maintenance of its own.
  for (const { projection } of views.listOpenViews()) {
    if ((await views.open(projection)).db.needsVacuum) return runMaintenance(log, views);
  }
}

void main(process.argv[2] ?? "");
