import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { EvidenceStore, ResultStore } from "../../../src/storage/results/index.ts";
import { writeJsonLinesFile } from "../../support/directories.ts";
import { expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { createRememberedEvent, openLibraryWithHistory } from "../../support/histories.ts";
import { startHttpMock } from "../../support/http.ts";
import { openTestStorage } from "../../support/storage.ts";

const keychain = vi.hoisted(() => ({ entries: new Map(), readCount: 0 }));

vi.mock("@napi-rs/keyring", () => ({
  AsyncEntry: class {
    constructor(_service, id) {
      this.setPassword = async (value) => void keychain.entries.set(id, value);
      this.getPassword = async () => {
        keychain.readCount++;
        return keychain.entries.get(id);
      };
    }
  },
}));

const SECRET = "plum/Orchard-5520";
const IDENTITY = { tenant: "acme", user: "dev", session: "s1" };

async function createHarborWithVault() {
  const harbor = await openTestLibrary(IDENTITY);
  await expectRows(harbor.auth({ name: "billing", secret: SECRET }));
  return harbor;
}

async function createHarborWithKeychain() {
  vi.stubEnv("HARBOR_KEYCHAIN", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const harbor = await createHarborWithVault();
  keychain.readCount = 0;
  return harbor;
}

async function readLogText(home) {
  const { log, views } = openTestStorage(home);
  views.close();
  log.catalog.refresh();
  const readSegment = await log.loadSegmentReader();
  const segments = [...log.catalog.listSegments()].filter(({ files }) => files.size > 0);
  return JSON.stringify(segments.map((segment) => readSegment(segment).events));
}

const getSecretFindings = async (harbor) =>
  (await harbor.doctor()).data.filter(({ check, status }) => check === "secrets" && status !== "ok");

const WRITERS = {
  note: (harbor, text) => harbor.remember({ topic: "t", note: text }),
  import: (harbor, text) => harbor.import({ path: writeJsonLinesFile([{ topic: "t", note: text }]) }),
  feature: (harbor, text) => harbor.featureStart({ title: text, project: "shop" }),
  skill: (harbor, text) =>
    harbor.skillPropose({ name: "pay", trigger: "paying", steps: [text], persist: true }),
  turn: (harbor, text) =>
    harbor.addTurn({ user_message: text, assistant_response: text, strategy: "truncation" }),
  schema: (harbor, text) =>
    harbor.schemaLearn({ tool_name: "a/b", summary_fields: ["c"], summary_template: text }),
};

test.for(Object.keys(WRITERS))("a stored %s has no vault value and no labelled password", async (entity) => {
  const harbor = await createHarborWithVault();
  await expectRows(WRITERS[entity](harbor, `use ${SECRET} and DB_PASSWORD=hunter2`));
  const events = await readLogText(harbor.home);
  expect(events).toContain("use [REDACTED:billing] and DB_PASSWORD=[REDACTED:secret]");
  expect(events).not.toMatch(/Orchard|hunter2/);
  expect(await getSecretFindings(harbor)).toEqual([]);
});

test("encoded vault values are redacted, and so is a credential stored later", async () => {
  const harbor = await createHarborWithVault();
  const note = `${encodeURIComponent(SECRET)} ${btoa(SECRET)} pin-77 spin-771`;
  expect((await harbor.remember({ topic: "a", note })).meta.redacted).toEqual({ billing: 2 });
  await expectRows(harbor.auth({ name: "door", secret: "pin-77" }));
  expect((await harbor.remember({ topic: "b", note })).meta.redacted).toEqual({ billing: 2, door: 1 });
});

test("a vault value does not rename a project", async () => {
  const harbor = await openTestLibrary();
  await expectRows(harbor.auth({ name: "db", secret: "storefront" }));
  expect(await expectRows(harbor.remember({ topic: "t", note: "n", project: "storefront" }))).toMatchObject([
    { project: "storefront" },
  ]);
});

test("reads the keychain once, and only for text that may contain a credential", async () => {
  const harbor = await createHarborWithKeychain();
  await expectRows(harbor.remember({ topic: "deploy", note: "Run bin/deploy.sh after 17:00." }));
  expect(keychain.readCount).toBe(0);
  for (const note of [`Log in with ${SECRET}.`, `x=${SECRET}`])
    expect((await harbor.remember({ topic: "t", note })).meta.redacted).toEqual({ billing: 1 });
  expect(keychain.readCount).toBe(1);
});

test("stores the note with a warning if the keychain entry is unavailable", async () => {
  const harbor = await createHarborWithKeychain();
  keychain.entries.clear();
  const { data, meta } = await harbor.remember({ topic: "t", note: "1".repeat(SECRET.length) });
  expect(data).toHaveLength(1);
  expect(meta.warnings).toEqual([expect.stringContaining("not checked for the credential billing")]);
});

test("doctor finds a password in an old note, and its command removes it", async () => {
  const harbor = await openLibraryWithHistory([
    createRememberedEvent("a", 0, "DB_PASSWORD=hunter2"),
    createRememberedEvent("b", 0, "password: string"),
  ]);
  await expectRows(harbor.forget({ id: "mem_a" }));
  const findings = await getSecretFindings(harbor);
  expect(findings).toMatchObject([{ fix: expect.stringContaining("harbor forget mem_a --purge") }]);
  expect(JSON.stringify(findings)).not.toContain("hunter2");
  await expectRows(harbor.purge({ id: "mem_a" }));
  expect(await getSecretFindings(harbor)).toEqual([]);
  expect(await expectIds(harbor.recall())).toEqual(["mem_b"]);
});

test.for(Object.keys(WRITERS))(
  "doctor finds a value in a %s that was added to the vault later",
  async (entity) => {
    const harbor = await openTestLibrary(IDENTITY);
    await expectRows(WRITERS[entity](harbor, `use ${SECRET}`));
    await expectRows(harbor.auth({ name: "billing", secret: SECRET }));
    const findings = await getSecretFindings(harbor);
    expect(findings).toHaveLength(1);
    const [, id] = /harbor forget (\S+) --purge/.exec(findings[0].fix);
    await expectRows(harbor.purge({ id }));
    expect(await readLogText(harbor.home)).not.toContain(SECRET);
  },
);

test("doctor lists the stored results and evidence that contain a secret", async () => {
  const harbor = await createHarborWithVault();
  const id = new ResultStore(harbor.home).put({ source: "s", tool: "t", request: "" }, "CI_TOKEN=abc");
  const digest = new EvidenceStore(harbor.home).put(Buffer.from(SECRET));
  const files = [path.join(harbor.home, "results", id), path.join(harbor.home, "evidence", digest)];
  expect((await getSecretFindings(harbor)).map(({ fix }) => fix)).toEqual(
    files.map((file) => expect.stringContaining(file)),
  );
  for (const file of files) fs.rmSync(file);
  expect(await getSecretFindings(harbor)).toEqual([]);
});

test("redacts vault values and labelled values in a stored tool result, but not in the reply", async () => {
  const body = [{ log: `sent ${SECRET}`, env: "CI_TOKEN=abc" }];
  const { url, host } = await startHttpMock(() => body);
  const harbor = await openTestLibrary({ allowHosts: [host] });
  await expectRows(harbor.auth({ name: "billing", secret: SECRET }));
  const { data, meta } = await harbor.fetch({ url });
  expect(data).toEqual(body);
  expect(await expectRows(harbor.recall({ id: meta.id }))).toEqual([
    { log: "sent [REDACTED:billing]", env: "CI_TOKEN=[REDACTED:secret]" },
  ]);
});
