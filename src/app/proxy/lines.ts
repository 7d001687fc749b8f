import { HarborError } from "../../../schemas/envelope.ts";
import { splitLines } from "../../platform/text/index.ts";

export const MAX_MESSAGE_BYTES = 64 << 20;

export const createMessageSizeError = (): HarborError =>
  new HarborError("too_large", `sent a message of more than ${MAX_MESSAGE_BYTES >> 20} MiB`);

/** Yields the newline-delimited messages of MCP's stdio transport. */
export async function* readMessages(stream: AsyncIterable<Buffer>): AsyncGenerator<string> {
  for await (const line of splitLines(stream, MAX_MESSAGE_BYTES)) {
    if (line === undefined) throw createMessageSizeError();
    yield line;
  }
}
