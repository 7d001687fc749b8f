import { expect, test } from "vitest";
import { createStrictScrubber } from "../../../src/platform/redaction/index.ts";

const scrub = createStrictScrubber({});

test.for([
  ["export DB_PASSWORD=abc123 && run", "export DB_PASSWORD=[REDACTED:secret] && run"],
  ['{"client_secret": "two words", "n": 1}', '{"client_secret": [REDACTED:secret], "n": 1}'],
  ["login --api-key abc", "login --api-key [REDACTED:secret]"],
  ["the password is tr0ub4dor", "the password is [REDACTED:secret]"],
  ["Cookie: a=1; b=2\nnext", "Cookie: [REDACTED:header]\nnext"],
  ["key:\n-----BEGIN PRIVATE KEY-----\nabc", "key:\n[REDACTED:private-key]"],
])("redacts %j idempotently", ([text, expected]) => {
  expect([scrub(text), scrub(expected)]).toEqual([expected, expected]);
});

test.for([
  "Basic usage: the token is refreshed, if token == expected",
  "max_tokens: 100 in src/parseHttp2ResponseHeadersSafely.ts",
  "git@example.com:a/b.git at 7deff0a1c9b5c31e5140deb0cf001b1ea130fcba",
])("preserves %j", (text) => {
  expect(scrub(text)).toBe(text);
});
