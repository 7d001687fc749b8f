import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createGitRepository, createTempDirectory } from "../../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";
import { connectMcpClient } from "../../support/mcp.ts";

const SHOP = "example.com/acme/shop";
const BLOG = "example.com/acme/blog";

async function createFixture(options = {}) {
  const outside = await openTestLibrary();
  const { home } = outside;
  const shopDirectory = createGitRepository(`https://${SHOP}.git`);
  const shop = await openTestLibrary({ home, cwd: shopDirectory, ...options });
  const blog = await openTestLibrary({ home, cwd: createGitRepository(`https://${BLOG}.git`), ...options });
  const saveNote = async (harbor, input) => (await expectRows(harbor.remember(input)))[0].id;
  const shopId = await saveNote(shop, { topic: "deploy", note: "deploy with helm", session_id: "both" });
  const blogId = await saveNote(blog, { topic: "deploy", note: "deploy with rsync", session_id: "both" });
  await saveNote(blog, { topic: "theme", note: "rsync the theme with each deploy", session_id: "blog" });
  await saveNote(shop, { topic: "habits", note: "never deploy on Friday", global: true });
  await saveNote(outside, { topic: "laptop", note: "deploy keys are on the token" });
  return { home, outside, shop, blog, shopDirectory, shopId, blogId };
}

const listTopics = async (call) => (await expectRows(call)).map(({ topic }) => topic).sort();

test.each([{ query: "deploy" }, {}])(
  "recall %j covers the project, global and unassigned notes",
  async (input) => {
    const { shop, outside, blogId } = await createFixture();
    const { data, meta } = await shop.recall(input);
    expect(data.map(({ topic }) => topic).sort()).toEqual(["deploy", "habits", "laptop"]);
    expect(data.map(({ id }) => id)).not.toContain(blogId);
    expect(meta).toMatchObject({ other_project_matches: 2, hint: expect.stringContaining("all_projects") });
    for (const reply of [await shop.recall({ ...input, all_projects: true }), await outside.recall(input)]) {
      expect(reply.data).toHaveLength(5);
      expect(reply.meta).toEqual({});
    }
  },
);

test.each([
  [{ query: '"with rsync"' }, 1],
  [{ query: "rsync", topic: "theme" }, 1],
  [{ topic: "theme" }, 1],
  [{ query: "helm" }, undefined],
  [{ query: "deploy", project: "." }, undefined],
])("the count of other projects' matches respects %j", async (input, expected) => {
  const { shop } = await createFixture();
  expect((await shop.recall(input)).meta.other_project_matches).toBe(expected);
});

test("the CLI and MCP offer all_projects, which excludes project", async () => {
  const { home, shop, shopDirectory: cwd } = await createFixture();
  const scoped = await execCli(home, ["recall", "rsync"], { cwd });
  expect(scoped.stdout).not.toContain("rsync");
  expect(scoped.stderr).toContain("2 matching notes in other projects; repeat with --all-projects.");
  expect((await execCli(home, ["recall", "rsync", "--all-projects"], { cwd })).stdout).toContain(
    "with rsync",
  );
  const { call } = await connectMcpClient(home, { cwd });
  expect((await call("recall", { query: "rsync" })).data).toEqual([]);
  expect((await call("recall", { query: "theme", all_projects: true })).data).toHaveLength(1);
  expect((await expectError(shop.recall({ project: BLOG, all_projects: true }))).code).toBe("invalid_input");
});

test("topics, sessions, graph and session neighbours have the same scope", async () => {
  const { shop, outside, shopId, blogId } = await createFixture();
  expect(await listTopics(shop.topics())).toEqual(["deploy", "habits", "laptop"]);
  expect(await listTopics(shop.topics({ all_projects: true }))).toContain("theme");
  expect(await expectRows(shop.sessions())).toMatchObject([{ session_id: "both", notes: 1 }]);
  expect(await expectRows(shop.projects())).toHaveLength(3);
  for (const read of [
    (harbor) => harbor.graph({ root: "deploy" }),
    (harbor) => harbor.graph({ root: shopId }),
    (harbor) => harbor.recall({ id: shopId }),
  ]) {
    expect(JSON.stringify(await expectRows(read(shop)))).not.toContain(blogId);
    expect(JSON.stringify(await expectRows(read(outside)))).toContain(blogId);
  }
  expect(await expectRows(shop.recall({ id: blogId }))).toMatchObject([{ project: BLOG }]);
});

test("a list of stored results has the same scope", async () => {
  const { url, host } = await startHttpMock(() => [{ title: "draft" }]);
  const { shop, blog } = await createFixture({ allowHosts: [host] });
  await expectRows(blog.fetch({ url }));
  expect(await expectRows(blog.recall({ results: true }))).toHaveLength(1);
  expect(await expectRows(shop.recall({ results: true }))).toEqual([]);
  expect(await expectRows(shop.recall({ results: true, all_projects: true }))).toHaveLength(1);
});

test("superseding another project's note requires an explicit project", async () => {
  const { shop, blog, shopId, blogId } = await createFixture();
  const correction = { topic: "deploy", note: "deploy with kustomize" };
  for (const supersedes of [[blogId], [shopId, blogId]])
    expect((await expectError(shop.remember({ ...correction, supersedes }))).message).toContain(BLOG);
  expect(await expectRows(blog.recall({ topic: "deploy" }))).toMatchObject([{ id: blogId }]);
  const saved = await expectRows(shop.remember({ ...correction, supersedes: [blogId], project: BLOG }));
  expect(saved).toMatchObject([{ project: BLOG, supersedes: [blogId] }]);
});

test("export of a project omits global notes", async () => {
  const { shop } = await createFixture();
  const exportTopics = async (project) => {
    const file = path.join(createTempDirectory(), "notes.jsonl");
    await expectRows(shop.export({ path: file, project }));
    return fs
      .readFileSync(file, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).topic);
  };
  expect(await exportTopics(".")).toEqual(["deploy"]);
  expect(await exportTopics("global")).toEqual(["habits"]);
  expect(await exportTopics(undefined)).toHaveLength(5);
});
