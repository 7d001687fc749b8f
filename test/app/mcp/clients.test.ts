import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test, vi } from "vitest";
import { createGitRepository, createTempHome } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { CLIENTS, connectMcpClient } from "../../support/mcp.ts";
import { openTestStorage } from "../../support/storage.ts";

async function readStoredNotes(home) {
  const harbor = await openTestLibrary({ home });
  const notes = (await expectRows(harbor.recall())).reverse();
  return Promise.all(notes.map(async ({ id }) => (await expectRows(harbor.recall({ id })))[0]));
}

test.each(CLIENTS)("the %s client saves under its name, session and root, and recalls", async (kind) => {
  const home = createTempHome();
  const [workspace, cwd] = ["workspace", "cwd"].map((name) =>
    createGitRepository(`https://example.com/o/${name}`),
  );
  const { client, call } = await connectMcpClient(home, {
    kind,
    cwd,
    root: () => workspace,
    env: { HARBOR_SESSION: "" },
  });
  expect(client.getInstructions()).toContain("harbor_recall");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["harbor_remember", "harbor_recall", "harbor_forget", "harbor_context"]),
  );
  const [{ id }] = await expectRows(
    call("remember", { topic: "build", note: "The linker needs more memory" }),
  );
  await expectRows(call("remember", { topic: "deploy", note: "Staging restarts at noon" }));
  expect(await expectRows(call("recall", { query: "why does the linker fail?", limit: 1 }))).toMatchObject([
    { id },
  ]);

  const [first, second] = await readStoredNotes(home);
  const origin = { author: "test-agent", project: "example.com/o/workspace" };
  expect(first).toMatchObject({ ...origin, session_id: expect.stringMatching(/^ses_/) });
  expect(second).toMatchObject({ ...origin, session_id: first.session_id });
});

test("each connection is a session unless HARBOR_SESSION is set; without roots the working directory applies", async () => {
  const home = createTempHome();
  const cwd = createGitRepository("https://example.com/o/cwd");
  const declared = {
    HARBOR_SESSION: "named",
    CLAUDE_PROJECT_DIR: createGitRepository("https://example.com/o/declared"),
  };
  for (const [index, env] of [{}, {}, declared].entries())
    await expectRows(
      (await connectMcpClient(home, { cwd, env })).call("remember", { topic: "t", note: `note ${index}` }),
    );
  const [first, second, third] = await readStoredNotes(home);
  expect(first.session_id).not.toBe(second.session_id);
  expect(first.project).toBe("example.com/o/cwd");
  expect(third).toMatchObject({ session_id: "named", project: "example.com/o/declared" });
});

test("late or changed roots apply to subsequent calls", async () => {
  const [slow, next] = ["slow", "next"].map((name) => createGitRepository(`https://example.com/o/${name}`));
  let answer = () => {};
  let root = new Promise((resolve) => {
    answer = resolve;
  });
  const { client, call } = await connectMcpClient(createTempHome(), { kind: "v1", root: () => root });
  const project = async () => (await expectRows(call("remember", { topic: "t", note: "n" })))[0].project;
  expect(await project()).toBeUndefined();
  answer(slow);
  await vi.waitFor(async () => expect(await project()).toBe("example.com/o/slow"), 10_000);
  root = Promise.resolve(next);
  await client.sendRootsListChanged();
  expect(await project()).toBe("example.com/o/next");
});

test("parses stringified arguments, and names invalid ones in the error", async () => {
  const { home, write } = openTestStorage();
  await write("mem_a", "mem_b");
  const { client, call } = await connectMcpClient(home);
  const saved = await expectRows(
    call("remember", { topic: "t", note: "n", refs: '["mem_a"]', global: "true" }),
  );
  expect(saved).toMatchObject([{ global: true }]);
  expect(await expectRows(call("recall", { limit: "2" }))).toHaveLength(2);
  expect(await call("recall", { limit: "many" })).toMatchObject({
    isError: true,
    errors: [{ code: "invalid_input", message: expect.stringContaining("limit") }],
  });
  await expect(client.callTool({ name: "harbor_purge", arguments: {} })).rejects.toThrow("Unknown tool");
});

test("saves a 1 MiB note whole, and rejects an oversized one without closing the connection", async () => {
  const home = createTempHome();
  const { call } = await connectMcpClient(home);
  const note = "many words here ".repeat(1 << 16);
  const [{ id }] = await expectRows(call("remember", { topic: "t", note }));
  expect(await call("remember", { topic: "t", note: note.repeat(12) })).toMatchObject({
    isError: true,
    errors: [{ code: "too_large", message: expect.stringContaining("4 MiB") }],
  });
  const [whole] = await expectRows(call("recall", { id, budget: 1_000_000 }));
  expect(whole.note === note).toBe(true);
});

test("accepts a root that is a bare path, and uses the author name of the client's hooks", async () => {
  const directory = createGitRepository("https://forge.test/lab/atlas");
  const harbor = await openTestLibrary({ cwd: directory });
  const { client } = await connectMcpClient(harbor.home, {
    kind: "v1",
    name: "cursor-vscode",
    capabilities: { roots: {} },
    prepare: (unconnected) =>
      unconnected.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: directory }] })),
  });
  await client.callTool({ name: "harbor_remember", arguments: { topic: "t", note: "n" } });
  expect((await harbor.recall({})).data).toMatchObject([
    { author: "cursor", project: "forge.test/lab/atlas" },
  ]);
});

test("search rows are lean, and a lookup by id has every field", async () => {
  const cwd = createGitRepository("https://example.com/o/shop");
  const { call } = await connectMcpClient(createTempHome(), { cwd });
  const attributes = { keywords: ["oom"], files: ["build.sh"] };
  const [{ id }] = await expectRows(
    call("remember", { topic: "build", note: "Needs memory", ...attributes }),
  );
  const [row] = await expectRows(call("recall", { query: "oom" }));
  expect(Object.keys(row)).toEqual(["id", "topic", "note", "author", "created_at"]);
  expect(await expectRows(call("recall", { id }))).toMatchObject([
    { ...attributes, kind: "fact", branch: "main", project: "example.com/o/shop" },
  ]);
});
