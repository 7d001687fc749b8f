const NEWLINE = 10;

/** Concatenates `stream`. Stops reading and throws `createError()` once it exceeds `maxBytes`. */
export async function readBytes(
  stream: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  maxBytes: number,
  createError: () => Error,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of stream) {
    byteCount += chunk.length;
    if (byteCount > maxBytes) throw createError();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/**
 * Yields the UTF-8 lines of `stream`, split at LF only. Yields undefined as soon as a line exceeds
 * `maxLineBytes`, and discards that line. `readline` also splits at a lone CR, and has no limit.
 */
export async function* splitLines(
  stream: AsyncIterable<Buffer>,
  maxLineBytes: number,
): AsyncGenerator<string | undefined> {
  let parts: Buffer[] = [];
  let lineBytes = 0;
  for await (const chunk of stream) {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, end < 0 ? undefined : end);
      const wasWithinLimit = lineBytes <= maxLineBytes;
      lineBytes += part.length;
      start += part.length + 1;
      if (lineBytes <= maxLineBytes) parts.push(part);
      else if (wasWithinLimit) yield undefined;
      if (end < 0) break;
      if (lineBytes <= maxLineBytes) yield Buffer.concat(parts).toString();
      parts = [];
      lineBytes = 0;
    }
  }
  if (lineBytes > 0 && lineBytes <= maxLineBytes) yield Buffer.concat(parts).toString();
}
