/** A process that writes or packs until it is killed, and prints each id once it is acknowledged. */
import fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { Log } from "../../src/storage/log/index.ts";

const [home, role] = process.argv.slice(2);
const log = new Log(home, { segmentSize: { entries: 24, bytes: 1 << 20 } });

async function runUntilKilled() {
  for (let count = 0; ; count++) {
    if (role === "packer") {
      await log.pack();
      fs.writeSync(1, "\n");
      await delay(2);
    } else {
      const id = `${role}_${count}`;
      const data = { id, topic: "test", note: id };
      await log.append("memory", [log.createEvent({ type: "note.remembered", v: 1, data })]);
      fs.writeSync(1, `${id}\n`);
    }
  }
}

void runUntilKilled();
