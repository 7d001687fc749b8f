/**
 * The complete history as JSON Lines: a header, one event per line, and a footer whose event count detects
 * truncation. An event that JSON cannot represent exactly is encoded as base64 MessagePack.
 */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { HarborError } from "../../../schemas/envelope.ts";
import { type StoredEvent, storedEvent, streamName } from "../../../schemas/event.ts";
import { decodeEvent, encodeEvent } from "../../storage/log/index.ts";
import { type Exclusions, exclusionsSchema } from "../../sync/engine/index.ts";
import { createImportError, type Line } from "./source.ts";

export const FORGOTTEN_TEXT_NOTICE =
  "This history includes the text of forgotten notes. Only purged text is gone.";

/** The version of the file format, not of the home. Adding an optional field does not require raising it. */
const VERSION = 1;

const header = z.object({ harbor_history: z.int() });
const headerWithExclusions = z.object({ exclusions: exclusionsSchema.optional() });
const footer = z.object({ events: z.int() });
const entry = z.object({ stream: streamName, event: storedEvent.optional(), packed: z.base64().optional() });

export interface StreamEvent {
  stream: string;
  event: StoredEvent;
}

/** An event with its location in the input file. */
export type LocatedEvent = StreamEvent & { location: string };

export const isHistory = (first: unknown): boolean => "harbor_history" in Object(first);

export async function* serializeHistory(
  events: AsyncIterable<StreamEvent>,
  exclusions?: Exclusions,
): AsyncGenerator<string> {
  yield JSON.stringify({ harbor_history: VERSION, notice: FORGOTTEN_TEXT_NOTICE, exclusions });
  let count = 0;
  for await (const { stream, event } of events) {
    const line = JSON.stringify({ stream, event }, (_, value) => (typeof value === "bigint" ? null : value));
    const isLossless = isDeepStrictEqual(JSON.parse(line).event, event);
    yield isLossless
      ? line
      : JSON.stringify({ stream, packed: Buffer.from(encodeEvent(event)).toString("base64") });
    count++;
  }
  yield JSON.stringify({ events: count });
}

export interface HistoryFile {
  events: LocatedEvent[];
  /** The projects that the exporting home excluded from sync. */
  exclusions?: Exclusions | undefined;
}

export function readHistory(lines: Iterable<Line>, source: string): HistoryFile {
  let exclusions: Exclusions | undefined;
  const events: LocatedEvent[] = [];
  let declaredCount: number | undefined;
  for (const { location, value } of lines) {
    const line = entry.safeParse(value).data;
    const event = line?.packed ? decodeEvent(Buffer.from(line.packed, "base64")) : line?.event;
    if (line && event) events.push({ location, stream: line.stream, event });
    else if (header.safeParse(value).success) {
      if (header.parse(value).harbor_history > VERSION)
        throw new HarborError(
          "unsupported_format",
          `${location}: this history was written by a newer version of Harbor`,
          "Upgrade Harbor.",
        );
      const parsed = headerWithExclusions.safeParse(value);
      if (!parsed.success)
        throw createImportError(
          location,
          'has an invalid "exclusions" field',
          "Export the history again, and do not edit it.",
        );
      exclusions = parsed.data.exclusions;
    } else if (footer.safeParse(value).success) declaredCount = footer.parse(value).events;
    else
      throw createImportError(
        location,
        "is not a valid history line",
        "Export the history again, and do not edit it.",
      );
  }
  if (declaredCount !== events.length)
    throw createImportError(
      source,
      `is incomplete: it contains ${events.length} events, ${declaredCount === undefined ? "and no footer" : `expected ${declaredCount}`}`,
    );
  return { events, exclusions };
}
