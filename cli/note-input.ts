import { MAX_NOTE_BYTES } from "../schemas/fields.ts";
import { readText } from "../src/platform/text/index.ts";

/** Eight extra bytes allow for a byte order mark and a trailing newline. */
export const readNoteStream = (stream: AsyncIterable<Uint8Array>): Promise<string> =>
  readText(stream, "note", MAX_NOTE_BYTES + 8);
