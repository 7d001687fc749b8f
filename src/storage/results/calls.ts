/**
 * One line per curated call, in daily files under `activity/`. These are metrics: a durable event
 * would exceed the call's latency budget. Readers skip a partially written line.
 */

import fs from "node:fs";
import path from "node:path";
import { type CallRecord, callRecord } from "../../../schemas/curation.ts";
import {
  createDirectory,
  ignoreMissingFile,
  listDirectory,
  PRIVATE_FILE_MODE,
  removePath,
} from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";
import { formatIsoTime } from "../../platform/text/index.ts";

const RETENTION_MS = 90 * 86_400_000;
const TAIL_BYTES = 8192;

const getDailyFileName = (millis: number) => `${formatIsoTime(millis).slice(0, 10)}.jsonl`;
const parseRecords = (text: string) =>
  text.split("\n").flatMap((line) => callRecord.safeParse(parseJson(line)).data ?? []);

export class CallJournal {
  readonly #directory: string;
  #currentFileName = "";

  constructor(home: string) {
    this.#directory = path.join(home, "activity");
  }

  add(record: CallRecord): void {
    const name = getDailyFileName(record.at);
    if (name !== this.#currentFileName) {
      createDirectory(this.#directory);
      for (const fileName of this.#listDailyFiles())
        if (fileName < getDailyFileName(record.at - RETENTION_MS))
          removePath(path.join(this.#directory, fileName));
      this.#currentFileName = name;
    }
    fs.appendFileSync(path.join(this.#directory, name), `${JSON.stringify(record)}\n`, {
      mode: PRIVATE_FILE_MODE,
    });
  }

  /** Yields the records at or after `millis`, oldest first. */
  *iterateRecords(millis: number): Generator<CallRecord> {
    for (const fileName of this.#listDailyFiles().filter(
      (name) => name >= getDailyFileName(Math.max(0, millis)),
    )) {
      const text = ignoreMissingFile(() => fs.readFileSync(path.join(this.#directory, fileName), "utf8"));
      yield* parseRecords(text ?? "").filter(({ at }) => at >= millis);
    }
  }

  /** Returns the records in the last `TAIL_BYTES`, a few dozen, newest first. */
  readRecentRecords(): CallRecord[] {
    const fileName = this.#listDailyFiles().at(-1);
    const fd = fileName && ignoreMissingFile(() => fs.openSync(path.join(this.#directory, fileName), "r"));
    if (!fd) return [];
    try {
      const tail = Buffer.alloc(TAIL_BYTES);
      const length = fs.readSync(fd, tail, 0, TAIL_BYTES, Math.max(0, fs.fstatSync(fd).size - TAIL_BYTES));
      return parseRecords(tail.toString("utf8", 0, length)).reverse();
    } finally {
      fs.closeSync(fd);
    }
  }

  #listDailyFiles(): string[] {
    return listDirectory(this.#directory)
      .filter((name) => /^\d{4}-\d\d-\d\d\.jsonl$/.test(name))
      .sort();
  }
}
