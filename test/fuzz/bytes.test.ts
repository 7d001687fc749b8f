import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { describeLogFile, parseFileName } from "../../src/storage/log/names.ts";
import { decodeFrame, encodeFrame } from "../../src/sync/protocol/index.ts";
import { parseOtlpLogs } from "../../src/workflows/farm/otlp.ts";
import { createTempHome } from "../support/directories.ts";
import { checkMutants } from "../support/mutants.ts";
import { listFilesWithSuffix, openTestStorage, readHomeState } from "../support/storage.ts";

test("a mutated log file with a valid checksum neither loses other notes nor adds any", async () => {
  const { home, write } = openTestStorage();
  await write("a");
  const [chunk] = listFilesWithSuffix(home, ".chunk");
  await write("b");
  const { label } = parseFileName(path.basename(chunk));
  await checkMutants(fs.readFileSync(chunk), async (mutant) => {
    const copy = createTempHome();
    fs.cpSync(home, copy, { recursive: true, filter: (file) => file !== chunk });
    const directory = path.dirname(chunk).replace(home, copy);
    fs.writeFileSync(path.join(directory, describeLogFile("chunk", label, 1, mutant).name), mutant);
    const { ids, damage } = await readHomeState(copy);
    expect(ids).toEqual(damage.length > 0 && !ids.includes("a") ? ["b"] : ["a", "b"]);
  });
});

test("a mutated frame does not affect decoding of the next frame", async () => {
  const frame = {
    id: 1,
    call: "store",
    with: { files: [{ name: "a", bytes: Buffer.from("abc") }], at: 2 ** 40 },
  };
  await checkMutants(encodeFrame(frame), (mutant) => {
    decodeFrame(z.unknown(), mutant);
    expect(decodeFrame(z.unknown(), encodeFrame(frame))).toEqual(frame);
  });
});

test("OTLP parsing returns bounded integer counts and past timestamps, or undefined", async () => {
  const attributes = Object.entries({
    "session.id": "s",
    model: "m",
    input_tokens: 12,
    output_tokens: 3,
  }).map(([key, value]) => ({
    key,
    value: { [typeof value === "string" ? "stringValue" : "intValue"]: value },
  }));
  const record = { eventName: "claude_code.api_request", timeUnixNano: "1700000000000000000", attributes };
  const logs = { resourceLogs: [{ scopeLogs: [{ logRecords: [record] }] }] };
  const now = Date.UTC(2025, 0);
  const createBoundedInteger = (max) => z.number().int().min(0).max(max);
  const reportSchema = z.object({
    at: createBoundedInteger(now),
    input_tokens: createBoundedInteger(3e10),
    output_tokens: createBoundedInteger(1e10),
  });
  expect(parseOtlpLogs(logs, now)).toHaveLength(1);
  await checkMutants(JSON.stringify(logs), (mutant) => {
    let value;
    try {
      value = JSON.parse(mutant.toString());
    } catch {
      return;
    }
    z.array(reportSchema).optional().parse(parseOtlpLogs(value, now));
  });
});
