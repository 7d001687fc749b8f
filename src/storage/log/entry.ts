import { Packr } from "msgpackr";
import { HarborError } from "../../../schemas/envelope.ts";
import { type StoredEvent, storedEvent, streamName } from "../../../schemas/event.ts";
import { decryptBytes, encryptBytes } from "./encryption.ts";

// Plain MessagePack maps with no extension types, so that any decoder can read an entry.
const codec = new Packr({ useRecords: false, skipValues: [undefined], copyBuffers: true });

export const encodeEvent = (event: StoredEvent): Uint8Array => codec.pack(event);

export function decodeEvent(bytes: Uint8Array): StoredEvent | undefined {
  try {
    return storedEvent.safeParse(codec.unpack(bytes)).data;
  } catch {
    return undefined;
  }
}

/** Throws if readers would reject `stream` or an event, which would then be acknowledged but lost. */
export function validateEvents(stream: string, events: readonly StoredEvent[]): void {
  const createFieldError = (field: string, reason: string): HarborError =>
    new HarborError("invalid_input", `Invalid event field "${field}": ${reason}`);
  const streamIssue = streamName.safeParse(stream).error?.issues[0];
  if (streamIssue) throw createFieldError("stream", streamIssue.message);
  for (const event of events) {
    const issue = storedEvent.safeParse(event).error?.issues[0];
    if (issue) throw createFieldError(issue.path.join("."), issue.message);
  }
}

export function encryptEntry(
  key: Uint8Array,
  segmentId: string,
  event: StoredEvent,
  encoded: Uint8Array = encodeEvent(event),
): Uint8Array {
  return encryptBytes(key, `${segmentId}/${event.id}`, encoded);
}

export function decryptEntry(
  key: Uint8Array,
  segmentId: string,
  id: string,
  entry: Uint8Array,
): StoredEvent | undefined {
  const plaintext = decryptBytes(key, `${segmentId}/${id}`, entry);
  const event = plaintext && decodeEvent(plaintext);
  return event?.id === id ? event : undefined;
}
