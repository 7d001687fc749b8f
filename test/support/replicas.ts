import path from "node:path";
import { createTempDirectory } from "./directories.ts";
import { expectRows } from "./harbor.ts";

/** Copies every event of `source` to `target`, as a one-way sync does. */
export async function copyEvents(source, target) {
  const file = path.join(createTempDirectory(), "history.jsonl");
  await expectRows(source.export({ path: file, format: "history" }));
  await expectRows(target.import({ path: file }));
}

export async function exchangeEvents(first, second) {
  await copyEvents(first, second);
  await copyEvents(second, first);
}
