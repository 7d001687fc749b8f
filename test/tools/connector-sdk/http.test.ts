import { expect, test } from "vitest";
import { Http } from "../../../src/tools/connector-sdk/http.ts";
import { startHttpMock } from "../../support/http.ts";

test.each([
  ["text/plain; charset=iso-8859-1", Buffer.from("café", "latin1"), "café"],
  ['text/plain; charset="Shift_JIS"', Buffer.from([0x93, 0xfa, 0x96, 0x7b]), "日本"],
  ["text/plain; charset=unknown", Buffer.from("café"), "café"],
  ["not a media type", Buffer.from("\ufeffcafé", "utf16le"), "café"],
])("decodes a response with the content type %s", async (contentType, body, expected) => {
  const { url } = await startHttpMock(
    (_request, response) => void response.setHeader("content-type", contentType).end(body),
  );
  const http = new Http({ name: "example", version: "1", baseUrl: url, resources: {} }, undefined);
  expect((await http.request(["text"])).text).toBe(expected);
});
