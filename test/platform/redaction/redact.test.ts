import { expect, test } from "vitest";
import { redactCredentials, redactToolResult } from "../../../src/platform/redaction/index.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { listFilesContainingText } from "../../support/storage.ts";

// Samples are assembled at run time, so that secret scanners do not flag this file.
const createTokenBody = (length) => "a1B2c3D4e5".repeat(20).slice(0, length);
const formatPemDelimiter = (edge) => `-----${edge} RSA PRIVATE ${"KEY"}-----`;
const JWT = ["eyJ", createTokenBody(20), ".eyJ", createTokenBody(40), ".", createTokenBody(43)].join("");

const SAMPLES = [
  [
    "private-key",
    "",
    [formatPemDelimiter("BEGIN"), createTokenBody(64), createTokenBody(64), formatPemDelimiter("END")].join(
      "\n",
    ),
  ],
  ["private-key", "", [formatPemDelimiter("BEGIN"), createTokenBody(64), createTokenBody(64)].join("\\n")],
  ["aws-access-key", "", `AKIA${createTokenBody(16).toUpperCase()}`],
  ["aws-secret-key", "aws_secret_access_key = ", createTokenBody(40)],
  ["azure-key", "AccountKey=", `${createTokenBody(86)}==`],
  ["github-token", "", `ghp_${createTokenBody(36)}`],
  ["github-token", "", `github_pat_${createTokenBody(22)}_${createTokenBody(59)}`],
  ["gitlab-token", "", `glpat-${createTokenBody(27)}.01.${createTokenBody(9)}`],
  ["slack-token", "", `xoxb-${"1".repeat(12)}-${createTokenBody(24)}`],
  ["slack-webhook", "https://hooks.slack.com/services/", `T000/B000/${createTokenBody(24)}`],
  ["stripe-key", "", `sk_live_${createTokenBody(24)}`],
  ["anthropic-key", "", `sk-ant-api03-${createTokenBody(90)}`],
  ["openai-key", "", `sk-proj-${createTokenBody(100)}`],
  ["openai-key", "", `sk-${createTokenBody(48)}`],
  ["google-key", "", `AIza${createTokenBody(35)}`],
  ["npm-token", "_authToken=", `npm_${createTokenBody(36)}`],
  ["pypi-token", "", `pypi-AgE${createTokenBody(80)}`],
  ["sendgrid-key", "", `SG.${createTokenBody(22)}.${createTokenBody(43)}`],
  ["api-token", "", `hf_${createTokenBody(34)}`],
  ["grafana-token", "", `glsa_${createTokenBody(32)}_0123abcd`],
  ["1password-token", "", `ops_ey${createTokenBody(120)}`],
  ["vercel-token", "", `vcp_${createTokenBody(40)}`],
  ["figma-token", "", `figd_${createTokenBody(40)}`],
  ["cloudflare-token", "", `cfut_${createTokenBody(48)}`],
  ["jwt", "", JWT],
  ["jwt", "session_", JWT],
  ["bearer-token", "Authorization: Bearer ", createTokenBody(32)],
  ["bearer-token", "Authorization: Basic ", `${createTokenBody(22)}==`],
];

test.each(SAMPLES)("redacts a %s in any surrounding text", (kind, context, secret) => {
  for (const [before, after] of [
    ["", ""],
    ["use ", " now"],
    ['{"k":"', '"}'],
    ["line\\n", ""],
    ["k%3D", "&x"],
    ["鍵は", "です"],
  ]) {
    const text = `${before}${context}[REDACTED:${kind}]${after}`;
    expect(redactCredentials(before + context + secret + after)).toEqual({ text, redactedKinds: [kind] });
    expect(redactCredentials(text)).toEqual({ text, redactedKinds: [] });
  }
});

test("redacts the password of a URL and preserves the rest", () => {
  expect(redactCredentials(`postgres://app:${"p@ss"}1@db.example.com/app`).text).toBe(
    "postgres://app:[REDACTED:url-password]@db.example.com/app",
  );
});

test.each([
  "Use Bearer authentication, and send the bearer token in a header",
  "Authorization: Bearer $TOKEN or Bearer <your-token> or Bearer YOUR_ACCESS_TOKEN",
  "commit 3f786850e387550fdab836ed7e6dc881de23001b fixed 123e4567-e89b-12d3-a456-426614174000",
  `the task-${createTokenBody(40)} job, sk-learn and npm_config_registry`,
  "http://localhost:3000/@scope/name and git@example.com:owner/name.git",
  "postgres://user:password@host/db and redis://:$PASSWORD@host",
  `-----BEGIN PUBLIC KEY-----\n${createTokenBody(64)}\n-----END PUBLIC KEY-----`,
  `The file starts with ${formatPemDelimiter("BEGIN")} on its own line`,
])("preserves text without credentials: %s", (text) => {
  expect(redactCredentials(text)).toEqual({ text, redactedKinds: [] });
});

// A quadratic scan of 4 MiB would take hours.
test.each([
  ["", "eyJ"],
  ["", "-eyJ"],
  ["", `${"-eyJ".repeat(490)}.eyJ${"a".repeat(19_000)} `],
  ["", formatPemDelimiter("BEGIN")],
  ["", `${formatPemDelimiter("BEGIN")}${" a".repeat(9000)}`],
  ["", "Bearer "],
  ["Bearer ", "aA"],
  ["", "://a:"],
  ["", `://a:${"@".repeat(200)}`],
  ["", "SG."],
  ["", "xsk-ant-"],
  [`glpat-${createTokenBody(20)}`, ".a"],
  ["ghp_", "a"],
])("scans 4 MiB of pathological input %# to the end", (start, unit) => {
  const pathologicalInput = start + unit.repeat((4 << 20) / unit.length);
  expect(redactCredentials(`${pathologicalInput} ghp_${createTokenBody(36)}`).text.slice(-24)).toBe(
    " [REDACTED:github-token]",
  );
});

test("excludes a credential from the reply and snapshots, and reports the redaction", async () => {
  const secret = `ghp_${createTokenBody(36)}`;
  const harbor = await openTestLibrary({ author: secret });
  const saved = await harbor.remember({ topic: secret, note: `push with ${secret}` });
  expect(saved.meta.redacted).toEqual({ "github-token": 2 });
  await expectRows(harbor.rebuild());
  expect(JSON.stringify([saved, await harbor.recall()])).not.toContain(secret);
  expect(listFilesContainingText(harbor.home, "push with")).not.toEqual([]);
  expect(listFilesContainingText(harbor.home, secret)).toEqual([]);
});

test.each([
  ['{"db": {"Password": "hunter2"}}', '{"db":{"Password":"*"}}'],
  [
    '[{"clientSecret":"x","pin_password":1234,"id":9007199254740993}]',
    '[{"clientSecret":"*","pin_password":"*","id":9007199254740993}]',
  ],
  [JSON.stringify({ body: '{"access_token":"x"}' }), JSON.stringify({ body: '{"access_token":"*"}' })],
  ["PORT=1\r\nexport DB_PASSWORD=a b\r\nAPI_KEY=\r\n", "PORT=1\r\nexport DB_PASSWORD=*\r\nAPI_KEY=\r\n"],
  ['{ "next_page_token": "a", "key": "b", "password": { "type": "string" }, "secret": true, "api_key": "" }'],
  ['{"api_key":"a\\"b"}\n{"id": 1}', '{"api_key":"*"}\n{"id": 1}'],
  ["  12→ DB_PASSWORD=x\ndb.password=y", "  12→ DB_PASSWORD=*\ndb.password=*"],
  ['{"password":["x"]}', '{"password":["*"]}'],
  ["connect(password=given)"],
])("detects secrets by field name in %j", (text, expected = text) => {
  expect(redactToolResult(text).replaceAll("[REDACTED:secret]", "*")).toBe(expected);
});
