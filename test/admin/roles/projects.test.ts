import { expect, onTestFinished, test } from "vitest";
import { evalsView } from "../../../projections/evals.ts";
import { runsView } from "../../../projections/runs/index.ts";
import { Runtime } from "../../../src/app/runtime.ts";
import { Context, createEventDraft } from "../../../src/core/operation/index.ts";
import { createGitRepository, createTempDirectory, writeFile } from "../../support/directories.ts";
import { expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { startHttpMock } from "../../support/http.ts";

const SHOP = "example.com/acme/shop";
const BLOG = "example.com/acme/blog";

async function createFixture(options = {}) {
  const home = createTempDirectory();
  writeFile(home, "policy.yaml", `roles: { contractor: { notes: { projects: [${SHOP}] } } }`);
  const shopOptions = {
    home,
    cwd: createGitRepository(`https://${SHOP}.git`),
    tenant: "acme",
    user: "ada",
    session: "one",
    ...options,
  };
  const blogOptions = { ...shopOptions, cwd: createGitRepository(`https://${BLOG}.git`) };
  return {
    home,
    shopOwner: await openTestLibrary(shopOptions),
    blogOwner: await openTestLibrary(blogOptions),
    shopAgent: await openTestLibrary({ ...shopOptions, role: "contractor" }),
    blogAgent: await openTestLibrary({ ...blogOptions, role: "contractor" }),
  };
}

test("a role cannot list, read or change another project's features", async () => {
  const { shopOwner, blogOwner, shopAgent, blogAgent } = await createFixture();
  const [shopId] = await expectIds(shopOwner.featureStart({ title: "Cart" }));
  const [blogId] = await expectIds(blogOwner.featureStart({ title: "Paywall" }));
  await expectRows(blogOwner.featureCheckpoint({ id: blogId, note: "Paywall drafted" }));
  for (const agent of [shopAgent, blogAgent]) {
    expect(await expectIds(agent.featureList())).toEqual([shopId]);
    expect((await expectError(agent.featureCancel({ id: blogId }))).code).toBe("not_found");
    expect(await expectRows(agent.log({ type: "feature" }))).toMatchObject([
      { type: "feature.started", entities: [shopId] },
    ]);
    const methods = Object.keys(agent).filter((name) => !["home", "as", "close"].includes(name));
    for (const method of methods)
      for (const input of [{}, { id: blogId }, { project: BLOG }, { as_of: "0s" }]) {
        const { data, meta } = await agent[method](input);
        expect(JSON.stringify([data, meta]), method).not.toMatch(new RegExp(`Paywall|${blogId}`));
      }
  }
  expect(await expectRows(blogOwner.featureList({ project: "." }))).toMatchObject([{ status: "active" }]);
  await expectRows(shopAgent.featureCancel({ id: shopId }));
});

test("a role cannot create a note or feature outside its projects", async () => {
  const { shopOwner, shopAgent, blogAgent } = await createFixture();
  const note = { topic: "build", note: "use make" };
  for (const call of [
    shopAgent.remember({ ...note, project: BLOG }),
    shopAgent.remember({ ...note, global: true }),
    blogAgent.remember(note),
    shopAgent.featureStart({ title: "Paywall", project: BLOG }),
  ])
    expect((await expectError(call)).code).toBe("forbidden");
  expect(await expectRows(shopOwner.log())).toEqual([]);
  await expectRows(shopAgent.remember(note));
});

test("the count of other projects' matches omits hidden notes", async () => {
  const { blogOwner, shopAgent } = await createFixture();
  await expectRows(blogOwner.remember({ topic: "build", note: "use make" }));
  expect(await shopAgent.recall({ query: "make" })).toEqual({ data: [], meta: {}, errors: [] });
  expect(await expectRows(shopAgent.recall({ all_projects: true }))).toEqual([]);
});

test("a role has no access to another project's skills", async () => {
  const { blogOwner, shopAgent, blogAgent } = await createFixture();
  const skill = "---\nname: publish\ndescription: Publish a post\n---\nRun the publisher.\n";
  await expectRows(
    blogOwner.skillImport({ path: writeFile(createTempDirectory(), "publish/SKILL.md", skill) }),
  );
  expect(await expectRows(blogOwner.skillList())).toHaveLength(1);
  expect(await expectRows(blogAgent.skillList())).toEqual([]);
  expect(await expectRows(blogAgent.log({ type: "skill.imported" }))).toEqual([]);
  const proposal = { name: "preview", trigger: "Before publishing", steps: ["Build the site"] };
  expect((await expectError(blogAgent.skillPropose(proposal))).code).toBe("forbidden");
  await expectRows(shopAgent.skillPropose(proposal));
});

test("a role reads its own stored results, but not another project's", async () => {
  const { url, host } = await startHttpMock(({ url: path }) => [{ path }]);
  const { blogOwner, shopAgent, blogAgent } = await createFixture({ allowHosts: [host] });
  const { id } = (await blogOwner.fetch({ url: `${url}/drafts` })).meta;
  expect((await expectError(shopAgent.recall({ id }))).code).toBe("not_found");
  expect(await expectRows(shopAgent.recall({ results: true, all_projects: true }))).toEqual([]);
  const { meta } = await blogAgent.fetch({ url: `${url}/posts` });
  expect(meta.recalls).toBeUndefined();
  expect(await expectRows(blogAgent.recall({ id: meta.id }))).toEqual([{ path: "/posts" }]);
});

test("hidden runs and evaluations leave no state or log row, even if their start arrives late", async () => {
  const { home, shopAgent } = await createFixture();
  const runtime = new Runtime({ home, upkeep: false });
  onTestFinished(() => runtime.close());
  const owner = await Context.create(runtime.resources, { workingDirectory: home });
  const agent = await Context.create(runtime.resources, { workingDirectory: home, role: "contractor" });
  const job = { kind: "tasks", tasks: ["a"], repeats: 1 };
  const run = {
    repo: home,
    base: "abc",
    branch: "main",
    task_branch_prefix: "task/",
    backlog_file: "BACKLOG.md",
    provider: "claude",
    is_unchecked: true,
    is_trial: false,
    tasks: [],
  };
  await owner.commit([createEventDraft("eval.ended", { id: "job_blog", status: "completed" })]);
  await expectRows(shopAgent.log());
  await owner.commit([
    createEventDraft("eval.started", { ...job, id: "job_blog", project: BLOG }),
    createEventDraft("eval.started", { ...job, id: "job_shop", project: SHOP }),
    createEventDraft("eval.started", { ...job, id: "job_sessions", project: SHOP, kind: "sessions" }),
    createEventDraft("run.started", { ...run, run: "run_blog", project: BLOG }),
    createEventDraft("run.started", { ...run, run: "run_shop", project: SHOP }),
  ]);
  expect([...(await owner.read(runsView)).iterateIds()]).toHaveLength(2);
  expect([...(await agent.read(runsView)).iterateIds()]).toEqual(["run_shop"]);
  const { stateMachine } = await agent.read(evalsView);
  expect(["job_blog", "job_shop", "job_sessions"].filter((id) => stateMachine.getState(id))).toEqual([
    "job_shop",
  ]);
  expect((await expectRows(shopAgent.log())).flatMap(({ entities }) => entities)).toEqual([
    "run_shop",
    "job_shop",
  ]);
});

test("an excluded project stays excluded under a new name", async () => {
  const { home, blogOwner, shopOwner, shopAgent } = await createFixture();
  writeFile(home, "policy.yaml", `roles: { contractor: { notes: { projects: ["!${BLOG}"] } } }`);
  const renamed = "example.com/acme/journal";
  await expectRows(blogOwner.remember({ topic: "old", note: "before the rename" }));
  await expectRows(shopOwner.remember({ topic: "new", note: "after the rename", project: renamed }));
  await expectRows(shopOwner.remember({ topic: "cart", note: "in the shop" }));
  expect(await expectRows(shopAgent.recall({ all_projects: true }))).toHaveLength(2);
  await expectRows(shopOwner.projectsMerge({ from: BLOG, into: renamed }));
  expect(await expectRows(shopAgent.recall({ all_projects: true }))).toMatchObject([{ topic: "cart" }]);
});
