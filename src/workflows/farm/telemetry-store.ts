/** Recent telemetry records per session, stored under `telemetry/` for deduplication. They are never synced. */
import fs from "node:fs";
import path from "node:path";
import { type TelemetryRecord, telemetryRecord } from "../../../schemas/farm.ts";
import {
  createDirectory,
  ignoreMissingFile,
  listDirectory,
  PRIVATE_FILE_MODE,
  removePath,
} from "../../platform/filesystem/index.ts";
import { parseJson } from "../../platform/json/index.ts";
import type { Growth } from "./growing.ts";

const DAY_MS = 86_400_000;
const RETENTION_MS = 7 * DAY_MS;

type CounterName = "input_tokens" | "output_tokens" | "tools";

const sumCounter = (lines: TelemetryRecord[], kind: CounterName) =>
  lines.reduce((total, line) => total + (line[kind] ?? 0), 0);

export class TelemetryStore {
  readonly #directory: string;
  /** By crop id: the number of bytes read from its file, and its lines by id. */
  readonly #cache = new Map<string, { bytes: number; lines: Map<string, TelemetryRecord> }>();

  constructor(home: string) {
    this.#directory = path.join(home, "telemetry");
  }

  /** Returns the number of `lines` that were not duplicates, and the session's totals. */
  add(crop: string, lines: TelemetryRecord[]): { addedCount: number; growth: Growth } {
    const storedLines = this.#readLines(crop);
    if (storedLines.size === 0) this.#removeExpiredFiles();
    const newLines = [
      ...new Map(lines.filter(({ id }) => !storedLines.has(id)).map((line) => [line.id, line])).values(),
    ];
    createDirectory(this.#directory);
    if (newLines.length > 0)
      fs.appendFileSync(
        path.join(this.#directory, crop),
        newLines.map((line) => `\n${JSON.stringify(line)}\n`).join(""),
        { mode: PRIVATE_FILE_MODE },
      );
    const sortedLines = [...this.#readLines(crop).values()].sort((a, b) => a.at - b.at);
    const growth = {
      source: sortedLines[0]?.source ?? "agent",
      model_family: sortedLines.findLast((line) => line.model_family)?.model_family,
      minutes: ((sortedLines.at(-1)?.at ?? 0) - (sortedLines[0]?.at ?? 0)) / 60_000,
      input_tokens: sumCounter(sortedLines, "input_tokens"),
      output_tokens: sumCounter(sortedLines, "output_tokens"),
      tools: sumCounter(sortedLines, "tools"),
      yields: sortedLines.some((line) => line.yields),
    };
    return { addedCount: newLines.length, growth };
  }

  getRecentUsage(millis: number): Record<"input_tokens" | "output_tokens", number> {
    const lines = listDirectory(this.#directory)
      .filter((crop) => (this.#statFile(crop)?.mtimeMs ?? 0) >= millis)
      .flatMap((crop) => [...this.#readLines(crop).values()].filter(({ at }) => at >= millis));
    return {
      input_tokens: sumCounter(lines, "input_tokens"),
      output_tokens: sumCounter(lines, "output_tokens"),
    };
  }

  #readLines(crop: string): Map<string, TelemetryRecord> {
    const cached = this.#cache.get(crop) ?? { bytes: 0, lines: new Map() };
    this.#cache.set(crop, cached);
    if ((this.#statFile(crop)?.size ?? 0) <= cached.bytes) return cached.lines;
    const bytes =
      ignoreMissingFile(() => fs.readFileSync(path.join(this.#directory, crop))) ?? Buffer.alloc(0);
    const end = bytes.lastIndexOf("\n") + 1;
    for (const text of bytes.toString("utf8", cached.bytes, end).split("\n")) {
      const line = text && telemetryRecord.safeParse(parseJson(text)).data;
      if (line) cached.lines.set(line.id, line);
    }
    cached.bytes = end;
    return cached.lines;
  }

  #removeExpiredFiles(): void {
    for (const crop of listDirectory(this.#directory)) {
      const age = Date.now() - (this.#statFile(crop)?.mtimeMs ?? 0);
      if (age > DAY_MS) this.#cache.delete(crop);
      if (age > RETENTION_MS) removePath(path.join(this.#directory, crop));
    }
  }

  #statFile(crop: string): fs.Stats | undefined {
    return fs.statSync(path.join(this.#directory, crop), { throwIfNoEntry: false });
  }
}
