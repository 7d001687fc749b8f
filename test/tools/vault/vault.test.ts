import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory } from "../../support/directories.ts";
import { execCli, execCliJson, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { readRecoverableText } from "../../support/plaintext.ts";
import { enableSync, joinAccount } from "../../support/relay.ts";

const keychain = vi.hoisted(() => ({ entries: new Map(), isAvailable: true }));
vi.mock("@napi-rs/keyring", () => ({
  AsyncEntry: class {
    constructor(_service, id) {
      if (!keychain.isAvailable) throw new Error("no keychain");
      this.getPassword = async () => keychain.entries.get(id);
      this.setPassword = async (value) => void keychain.entries.set(id, value);
    }
  },
}));

function useKeychain(isAvailable) {
  vi.stubEnv("HARBOR_KEYCHAIN", "");
  keychain.isAvailable = isAvailable;
  onTestFinished(() => void vi.unstubAllEnvs());
}

const secret = "marked-secret-7391";
const api = { name: "api", secret, host: ["marked.example.com"] };

test("no command prints a secret, and no file contains it in plaintext", async () => {
  const harbor = await openTestLibrary();
  const stored = await harbor.auth(api);
  const commands = ["auth", "auth list", "auth status api", "log", "export --format history", "doctor"];
  const results = await Promise.all(commands.map((line) => execCli(harbor.home, line.split(" "))));
  expect(results.map(({ code }) => code)).toEqual(commands.map(() => 0));
  expect(results[1].stdout).toContain("marked.example.com");
  expect(JSON.stringify([stored, results]) + readRecoverableText(harbor.home)).not.toContain(secret);
  expect(fs.statSync(path.join(harbor.home, "vault.json")).mode & 0o077).toBe(0);
});

test("stores the key in the keychain if available, and reports a locked keychain", async () => {
  useKeychain(true);
  const harbor = await openTestLibrary();
  expect(await expectRows(harbor.auth(api))).toMatchObject([{ key_in: "keychain" }]);
  expect(readRecoverableText(harbor.home)).not.toContain([...keychain.entries.values()].at(-1));
  expect(await expectRows(harbor.authStatus())).toMatchObject([{ usable: true }]);
  keychain.isAvailable = false;
  expect(await expectRows(harbor.authStatus())).toMatchObject([
    { usable: false, problem: expect.stringContaining("keychain") },
  ]);
});

test("without a keychain, the key is in a file", async () => {
  useKeychain(false);
  const harbor = await openTestLibrary();
  await expectRows(harbor.auth(api));
  expect(await expectRows(harbor.authStatus())).toMatchObject([{ key_in: "file", usable: true }]);
});

test("storing again replaces the secret and keeps its hosts; deleting erases it", async () => {
  const { url, host, requests } = await startHttpMock(() => []);
  const harbor = await openTestLibrary();
  await expectRows(harbor.auth({ ...api, host: [host, ...api.host], auth_header: "Authorization: Basic" }));
  await expectRows(harbor.auth({ name: "other", secret }));
  await expectRows(harbor.auth({ name: "api", secret: "user:password" }));
  await expectRows(harbor.fetch({ url, auth: "api" }));
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa("user:password")}`);
  await expectRows(harbor.authDelete({ name: "api" }));
  expect(readRecoverableText(harbor.home)).not.toContain("marked.example.com");
  expect(await expectRows(harbor.authStatus())).toMatchObject([{ name: "other", usable: true }]);
  expect(await expectError(harbor.authDelete({ name: "api" }))).toMatchObject({ code: "not_found" });
  await expectRows(harbor.verify());
});

test.each([
  [{ secret: " " }, "secret"],
  [{ secret: "two\nlines" }, "line breaks"],
  [{ name: "get" }, "is reserved as a subcommand"],
  [{ host: ["*.com"] }, "host"],
  [{ auth_header: `X-Key: ${secret}` }, "without the secret"],
])("%j is refused", async (overrides, cause) => {
  const harbor = await openTestLibrary();
  expect((await expectError(harbor.auth({ ...api, ...overrides }))).message).toContain(cause);
  expect(await expectRows(harbor.authList())).toEqual([]);
});

test("syncs credentials and their deletion only after the stream is included", async () => {
  const laptop = await openTestLibrary();
  await expectRows(laptop.auth(api));
  await enableSync(laptop, { dir: createTempDirectory() });
  const desktop = await joinAccount(laptop);
  expect(await expectRows(desktop.authList())).toEqual([]);
  await expectRows(laptop.cloudInclude({ stream: "credentials" }));
  await expectRows(desktop.cloudInclude({ stream: "credentials" }));
  await expectRows(laptop.sync());
  expect((await execCliJson(desktop.home, ["auth", "sync"])).data).toMatchObject([
    { name: "api", usable: true },
  ]);
  await expectRows(desktop.authDelete({ name: "api" }));
  for (const device of [desktop, laptop]) await expectRows(device.sync());
  expect(readRecoverableText(laptop.home)).not.toContain("marked.example.com");
});
