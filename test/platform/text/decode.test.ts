import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { decodeFile, readText } from "../../../src/platform/text/index.ts";

test.each([
  ["caf\xe9\nfine\n", 1],
  ["caf\xc3\xa9\r\n\r\ncaf\xe9\r\nfine", 3],
  ["fine\ncut short \xc3", 2],
])("reports the first line with invalid UTF-8 in %j", async (bytes, line) => {
  const read = readText(Readable.from([Buffer.from(bytes, "latin1")]), "a.md", 100);
  await expect(read).rejects.toThrow(`a.md line ${line} is not UTF-8 text`);
});

test.each(["café 日本\n", "a literal \ufffd"])(
  "decodes %j identically in every supported encoding",
  async (text) => {
    const encodeUtf16 = () => Buffer.from(`\ufeff${text}`, "utf16le");
    for (const bytes of [
      Buffer.from(text),
      Buffer.from(`\ufeff${text}`),
      encodeUtf16(),
      encodeUtf16().swap16(),
    ])
      expect(await decodeFile(bytes, "a.md")).toBe(text);
  },
);

test("rejects UTF-16 with an unpaired surrogate", async () => {
  await expect(decodeFile(Buffer.from("\ufeffa\n\ud800b", "utf16le"), "a.md")).rejects.toThrow("a.md line 2");
});
