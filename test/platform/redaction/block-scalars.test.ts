import { expect, test } from "vitest";
import {
  createStrictScrubber,
  redactCredentials,
  redactToolResult,
} from "../../../src/platform/redaction/index.ts";

// The secret is between « and ».
test.for([
  "password: |\n  «swordfish»",
  "db:\n  password: >-\n    «swordfish\n\n    second line»\n  port: 5432",
  "- api_key: |2 # staging\r\n    «swordfish»\r\n  name: app",
  "token: !!str |\n  «swordfish-4f9a1c77»\n",
])("redacts the block scalar in %j", (template) => {
  const text = template.replace(/[«»]/g, "");
  const expected = template.replace(/«.*»/s, "[REDACTED:secret]");
  expect(redactCredentials(text)).toEqual({ text: expected, redactedKinds: ["secret"] });
  expect(redactCredentials(expected)).toEqual({ text: expected, redactedKinds: [] });
  expect(createStrictScrubber({})(text)).not.toContain("swordfish");
  expect(redactToolResult(text)).not.toContain("swordfish");
  expect(redactToolResult(JSON.stringify({ output: text }))).not.toContain("swordfish");
});

test.for([
  "description: |\n  Resets a password",
  "password: |\nport: 5432",
  "password: |\n  {{ vault_password }}",
  "token: >\n  The unit that the lexer emits",
])("keeps %j", (text) => {
  expect(redactCredentials(text)).toEqual({ text, redactedKinds: [] });
});
