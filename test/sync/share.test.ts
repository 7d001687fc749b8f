import { expect, test, vi } from "vitest";
import { syncFiles } from "../../src/core/sync-scope/index.ts";
import { withRemote } from "../../src/sync/engine/index.ts";
import { execCli, execCliJson, expectError, expectRows, openTestLibrary } from "../support/harbor.ts";
import {
  createDevicePair,
  listNoteTexts,
  rememberTestNote,
  startInterceptingProxy,
  startTestRelay,
  syncDevices,
} from "../support/relay.ts";

async function createTestShare(harbor, input) {
  const [row] = await expectRows(harbor.share(input));
  return row;
}

test("a teammate with no account imports a share, and can repeat it", async () => {
  const { laptop } = await createDevicePair(await startTestRelay());
  const unshared = await rememberTestNote(laptop, "unshared");
  const id = await rememberTestNote(laptop, "for the team", { author: "codex", refs: [unshared] });
  await expectRows(laptop.pin({ ids: [id] }));
  const { token } = (await execCliJson(laptop.home, ["share", id, "--ttl", "1h"])).data[0];
  const teammate = await openTestLibrary();
  expect((await execCli(teammate.home, ["import", token])).stdout).toBe("Imported 1 note.\n");
  expect(await expectRows(teammate.import({ path: token }))).toMatchObject([{ imported: 0, unchanged: 1 }]);
  const [copy] = await expectRows(teammate.recall({}));
  expect(copy).toMatchObject({ id, note: "for the team", author: "codex" });
  expect([copy.pinned, copy.refs]).toEqual([undefined, undefined]);
  expect(await expectRows(teammate.whoami())).toEqual([{ account: null }]);
  expect((await execCliJson(laptop.home, ["share", "--list"])).data).toMatchObject([
    { note_ids: [id], imports: 2 },
  ]);
});

test("a topic or a project is shared without other projects' or global notes", async () => {
  const { laptop } = await createDevicePair(await startTestRelay());
  await rememberTestNote(laptop, "shop auth", { project: "shop", topic: "auth" });
  await rememberTestNote(laptop, "shop cache", { project: "shop", topic: "cache" });
  await rememberTestNote(laptop, "blog auth", { project: "blog", topic: "auth" });
  await rememberTestNote(laptop, "my habits", { global: true, topic: "auth" });
  for (const [input, expected] of [
    [{ project: "shop", topic: "auth" }, ["shop auth"]],
    [{ project: "shop" }, ["shop auth", "shop cache"]],
  ]) {
    const teammate = await openTestLibrary();
    await expectRows(teammate.import({ path: (await createTestShare(laptop, input)).token }));
    expect(await listNoteTexts(teammate)).toEqual(expected);
  }
});

test("a token stops working when it is revoked, expires, or its note is forgotten anywhere", async () => {
  const { laptop, desktop } = await createDevicePair(await startTestRelay());
  const ids = [await rememberTestNote(laptop, "short-lived")];
  const getErrorMessage = async ({ token }) =>
    (await expectError((await openTestLibrary()).import({ path: token }))).message;
  const [revoked, shortLived, stale] = [
    await createTestShare(laptop, { ids }),
    await createTestShare(laptop, { ids, ttl: "1m" }),
    await createTestShare(laptop, { ids }),
  ];
  expect((await execCli(desktop.home, ["share", "--revoke", revoked.id])).code).toBe(0);
  expect(await getErrorMessage(revoked)).toMatch(/withdrawn/);
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 120_000);
  expect(await getErrorMessage(shortLived)).toMatch(/expired/);
  clock.mockRestore();
  await syncDevices(laptop, desktop);
  await expectRows(desktop.forget({ ids }));
  await syncDevices(desktop);
  expect(await getErrorMessage(stale)).toMatch(/withdrawn/);
});

test("errors for invalid share input name the parameter", async () => {
  const { laptop } = await createDevicePair(await startTestRelay());
  const ids = [await rememberTestNote(laptop, "anything")];
  expect((await expectError(laptop.share({ ids, ttl: "soon" }))).message).toMatch(
    /^ttl: "soon" is not a duration/,
  );
  expect((await expectError(laptop.share({ ids, ttl: "1y" }))).message).toMatch(/^ttl must be between/);
  expect((await expectError(laptop.share({ ids: ["mem_none"] }))).code).toBe("not_found");
  expect((await expectError(laptop.share({}))).code).toBe("invalid_input");
  expect(await expectRows(laptop.listShares())).toEqual([]);
});

test("a connection fetches the share list only if it has changed", async () => {
  const proxy = await startInterceptingProxy(await startTestRelay());
  const { laptop } = await createDevicePair(proxy);
  const id = await rememberTestNote(laptop, "shared");
  let requestCount = 0;
  proxy.hooks.request = ({ call }) => void (call === "drops" && requestCount++);
  await withRemote(syncFiles.account(laptop.home).read(), async (remote) => {
    const getClaimsAndRequestCount = async () => [
      (await remote.list().then(() => remote.listBlobs())).map(({ claims }) => claims),
      requestCount,
    ];
    expect(await getClaimsAndRequestCount()).toEqual([[], 0]);
    const [{ token }] = await expectRows(laptop.share({ ids: [id] }));
    expect([await getClaimsAndRequestCount(), await getClaimsAndRequestCount()]).toEqual([
      [[0], 1],
      [[0], 1],
    ]);
    await expectRows((await openTestLibrary()).import({ path: token }));
    expect(await getClaimsAndRequestCount()).toEqual([[1], 2]);
  });
});

test.each([
  ["oldest first", [0, 1]],
  ["newest first", [1, 0]],
])("a later share supersedes the version in an earlier share, imported %s", async (_, order) => {
  const { laptop } = await createDevicePair(await startTestRelay());
  const oldest = await rememberTestNote(laptop, "port is 1");
  const tokens = [(await createTestShare(laptop, { ids: [oldest] })).token];
  const middle = await rememberTestNote(laptop, "port is 2", { supersedes: [oldest] });
  const newest = await rememberTestNote(laptop, "port is 3", { supersedes: [middle] });
  await expectRows(laptop.forget({ ids: [middle] }));
  tokens.push((await createTestShare(laptop, { ids: [newest] })).token);

  const teammate = await openTestLibrary();
  for (const index of order) await expectRows(teammate.import({ path: tokens[index] }));
  expect(await listNoteTexts(teammate)).toEqual(["port is 3"]);
  const eventCount = (await expectRows(teammate.log())).length;
  await expectRows(teammate.import({ path: tokens[1] }));
  expect(await expectRows(teammate.log())).toHaveLength(eventCount);
});
