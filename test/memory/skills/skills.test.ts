import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { frameBrief } from "../../../src/index.ts";
import {
  createGitRepository,
  createTempDirectory,
  listFilesRecursively,
  writeFile,
} from "../../support/directories.ts";
import { execCli, expectError, expectRows, openTestLibrary } from "../../support/harbor.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { enableSync, joinAccount, syncDevices } from "../../support/relay.ts";

const IDENTITY = { tenant: "local", user: "local", session: "s1" };
const openLibraryWithIdentity = (options = {}) => openTestLibrary({ ...IDENTITY, ...options });
const listNames = async (call) => (await expectRows(call)).map(({ name }) => name);
const renderSkill = (name, overrides = "", body = "## Steps\n\n- Do it.\n") =>
  `---\nname: ${name}\ntrigger: when ${name} is needed\n${overrides}---\n${body}`;
const writeSkillFile = (text, name = "a.skill.md") => writeFile(createTempDirectory(), name, text);
const importSkillText = (harbor, text, overrides = {}) =>
  expectRows(harbor.skillImport({ path: writeSkillFile(text), ...overrides }));
const PROPOSAL = { name: "deploy", trigger: "shipping", steps: ["Generated."], persist: true };
const readContents = (directory) =>
  listFilesRecursively(directory).map((item) => [
    path.relative(directory, item),
    fs.readFileSync(item).toString("hex"),
    fs.statSync(item).mode & 0o100,
  ]);

function createAgentSkill(name = "pdf-forms") {
  const directory = path.join(createTempDirectory(), name);
  writeFile(
    directory,
    "SKILL.md",
    `\ufeff---\r\nname: ${name}\r\ndescription: Fill in the fields of a PDF form.\r\nallowed-tools: Bash\r\n---\r\n# Forms\r\n\r\n${"Run the script. ".repeat(400)}`,
  );
  writeFile(directory, "assets/logo é.png", Buffer.from([137, 80, 0, 255]));
  fs.chmodSync(writeFile(directory, "scripts/fill.py", "print('filled')\n"), 0o755);
  return directory;
}

test("a skill directory imports, syncs with its files, is found by task, and exports byte for byte", async () => {
  const [directory, laptop] = [createAgentSkill(), await openLibraryWithIdentity()];
  await importSkillText(laptop, renderSkill("rotate-logs"));
  expect(await expectRows(laptop.skillImport({ path: directory }))).toMatchObject([
    { name: "pdf-forms", attachments: 2, scope: "user" },
  ]);
  expect(await expectError(laptop.skillImport({ path: directory }))).toMatchObject({ code: "conflict" });
  expect(await expectRows(laptop.skillImport({ path: directory, overwrite: true }))).toMatchObject([
    { result: "unchanged" },
  ]);
  await enableSync(laptop, { dir: createTempDirectory() });
  const desktop = await joinAccount(laptop, {}, await openLibraryWithIdentity({ session: "s2" }));
  expect(await listNames(desktop.skillSearch({ query: "filling out pdf documents" }))).toEqual(["pdf-forms"]);
  expect(await expectRows(desktop.skillGet({ names: ["pdf-forms"], file: "scripts/fill.py" }))).toMatchObject(
    [{ text: "print('filled')\n" }],
  );
  const out = createTempDirectory();
  expect((await execCli(desktop.home, ["skill", "export", "pdf-forms", out])).code).toBe(0);
  expect(readContents(path.join(out, "pdf-forms"))).toEqual(readContents(directory));
  expect(await expectError(desktop.skillExport({ name: "pdf-forms", path: out }))).toMatchObject({
    code: "conflict",
  });
  await expectRows(desktop.verify());
});

test("parses sections with irregular case, bullets and line wrapping", async () => {
  const harbor = await openLibraryWithIdentity();
  const typed =
    "\ufeff---\ntrigger: a disk is full\ntags: ops, disk\n---\nAbout it.\n\n```md\n## Not a section\n```\n\n## failure mode:\n* Too much goes.\n\n## STEPS\n\n1. Find the\n   largest logs.\n2. Compress\nthem:\n   ```sh\n   gzip *.log\n   ```\n";
  await expectRows(
    harbor.skillImport({ path: writeSkillFile(typed.replaceAll("\n", "\r\n"), "Rotate Logs.skill.md") }),
  );
  expect(await expectRows(harbor.skillGet({ names: ["rotate-logs"] }))).toMatchObject([
    {
      tags: ["ops", "disk"],
      description: expect.stringContaining("## Not a section"),
      failure_modes: ["Too much goes."],
      steps: ["Find the largest logs.", "Compress them:\n```sh\ngzip *.log\n```"],
    },
  ]);
});

test.each([
  ["no frontmatter", () => writeSkillFile("# Title"), "frontmatter"],
  ["broken YAML", () => writeSkillFile("---\nname: a\ntrigger: b: c\n---\n"), "a.skill.md line 3"],
  ["no trigger", () => writeSkillFile("---\nname: a\n---\n## Steps\n- x"), "trigger: is required"],
  ["no steps", () => writeSkillFile(renderSkill("a", "", "Words.")), "no list"],
  [
    "an unknown section",
    () => writeSkillFile(renderSkill("a", "", "## Steps\n- x\n\n## Notes\n")),
    'line 8: the section "Notes"',
  ],
  [
    "an image outside its directory",
    () => writeSkillFile(renderSkill("a", "", "![x](../x.png)\n## Steps\n- x")),
    "outside",
  ],
  [
    "a missing image",
    () => writeSkillFile(renderSkill("a", "", "## Steps\n- ![x](x.png)")),
    "x.png is missing",
  ],
  [
    "a symlink out of its directory",
    () => {
      const directory = createAgentSkill();
      fs.symlinkSync(writeSkillFile("private"), path.join(directory, "scripts/link"));
      return directory;
    },
    "scripts/link is outside",
  ],
  [
    "an oversized attachment",
    () => {
      const directory = createAgentSkill();
      fs.truncateSync(writeFile(directory, "big.bin", ""), 17 << 20);
      return directory;
    },
    "big.bin, the skill exceeds 16 MiB",
  ],
  [
    "an invalid sibling skill",
    () => path.dirname(writeFile(path.dirname(writeSkillFile(renderSkill("a"))), "b.skill.md", "")),
    "b.skill.md",
  ],
])("a skill with %s is refused, and nothing is stored", async (_, createSource, cause) => {
  const harbor = await openLibraryWithIdentity();
  expect((await expectError(harbor.skillImport({ path: createSource() }))).message).toContain(cause);
  expect(await expectRows(harbor.log())).toEqual([]);
});

test("the library fails closed without an identity, and scope decides who sees a skill", async () => {
  const cwd = createGitRepository();
  const harbor = await openTestLibrary({ cwd });
  expect(await expectError(harbor.as({ tenant: "t", session: "s" }).skillList())).toMatchObject({
    code: "identity_required",
  });
  expect(await expectRows(harbor.log())).toMatchObject([
    { type: "identity.refused", entities: ["skill list", "user"] },
  ]);
  for (const scope of ["session", "project", "user", "tenant", "global"])
    await importSkillText(harbor.as(IDENTITY), renderSkill(scope), { scope });
  const listVisibleSkills = async (caller, from = harbor) =>
    (await listNames(from.as({ ...IDENTITY, ...caller }).skillList())).sort().join();
  expect(await listVisibleSkills({})).toBe("global,project,session,tenant,user");
  expect(await listVisibleSkills({ session: "s2" })).toBe("global,project,tenant,user");
  expect(await listVisibleSkills({ user: "other" })).toBe("global,project,tenant");
  expect(await listVisibleSkills({ tenant: "other" })).toBe("global");
  expect(
    await listVisibleSkills(
      { session: "s2" },
      await openTestLibrary({ home: harbor.home, cwd: createGitRepository() }),
    ),
  ).toBe("global,tenant,user");
  await importSkillText(harbor.as(IDENTITY), renderSkill("global", "", "## Steps\n- Narrower."), {
    scope: "session",
  });
  expect(await expectRows(harbor.as(IDENTITY).skillSearch({ query: "global" }))).toMatchObject([
    { scope: "session" },
  ]);
});

test("a proposal is visible only to its session until approved, and exports as an importable file", async () => {
  const owner = await openLibraryWithIdentity();
  const { client } = await connectMcpClient(owner.home);
  const callTool = async (name, input) =>
    JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  const skill = {
    name: "deploy",
    trigger: "yes: shipping",
    steps: ["Generated.\n- nested"],
    failure_modes: ["It breaks."],
  };
  expect(await expectRows(callTool("skill_propose", { skill }))).toMatchObject([{ result: "validated" }]);
  expect(await listNames(callTool("skill_list", {}))).toEqual([]);
  for (const result of ["persisted", "idempotent"])
    expect(await expectRows(callTool("skill_propose", { ...skill, persist: true }))).toMatchObject([
      { result },
    ]);
  expect([
    await listNames(callTool("skill_search", { query: "ship" })),
    await listNames(owner.skillList()),
  ]).toEqual([["deploy"], []]);
  expect((await execCli(owner.home, ["skill", "show", "deploy", "--all"])).stdout).toContain("1. Generated.");
  expect((await execCli(owner.home, ["skill", "approve", "deploy"])).code).toBe(0);
  await expectRows(callTool("skill_propose", { ...skill, steps: ["Unreviewed."], persist: true }));
  const [{ path: exported }] = await expectRows(
    owner.skillExport({
      name: (await expectRows(owner.skillInventory())).find(({ proposed }) => !proposed).id,
      path: createTempDirectory(),
    }),
  );
  const other = await openLibraryWithIdentity();
  await expectRows(other.skillImport({ path: exported }));
  for (const harbor of [owner, other])
    expect(await expectRows(harbor.skillGet({ names: ["deploy"] }))).toMatchObject([skill]);
});

test.each([true, false])(
  "a generated skill never replaces an imported one (imported first: %s)",
  async (isFirst) => {
    const laptop = await openLibraryWithIdentity();
    await enableSync(laptop, { dir: createTempDirectory() });
    const desktop = await joinAccount(laptop, {}, await openLibraryWithIdentity());
    if (isFirst) await importSkillText(laptop, renderSkill("deploy"));
    await expectRows(desktop.skillPropose(PROPOSAL));
    await expectRows(desktop.skillPropose({ ...PROPOSAL, scope: "session" }));
    if (!isFirst) await importSkillText(laptop, renderSkill("deploy"));
    await expectRows(desktop.skillApprove({ name: "deploy", scope: "user" }));
    await syncDevices(laptop, desktop, laptop);
    for (const device of [laptop, desktop])
      expect(await expectRows(device.skillGet({ names: ["deploy"] }))).toMatchObject([
        { origin: "pack", steps: ["Do it."] },
      ]);
    expect((await expectRows(desktop.skillHistory({ name: "deploy" }))).at(-1)).toMatchObject({
      change: "approved",
      void: expect.stringContaining("never replaces"),
    });
    expect(await expectError(laptop.skillPropose(PROPOSAL))).toMatchObject({ code: "conflict" });
  },
);

test("capabilities come from the configuration or the role, and unavailable tool names are redacted", async () => {
  const harbor = await openLibraryWithIdentity();
  await importSkillText(
    harbor,
    renderSkill("open", "", "## Steps\n- Use shell_run, or harbor_http; mail ops@example.com.\n"),
  );
  await importSkillText(harbor, renderSkill("needy", "required_tools: [shell_run]\n"));
  const getFirstStep = async (caller) =>
    (await expectRows(caller.skillGet({ names: ["open", "needy"] })))[0].steps[0];
  expect(await listNames(harbor.skillList({ limit: 1 }))).toEqual(["open"]);
  expect(await expectError(harbor.skillGet({ names: ["needy"] }))).toMatchObject({ code: "not_found" });
  expect(await getFirstStep(harbor)).toBe("Use a suitable tool, or harbor_http; mail ops@example.com.");
  writeFile(harbor.home, "config.yaml", "skills: { allowed_tools: [shell_run] }");
  expect(await listNames(harbor.skillList())).toEqual(["needy", "open"]);
  writeFile(
    harbor.home,
    "policy.yaml",
    'roles: { guest: { tools: ["skill_*"], skills: { redact_pii: true } } }',
  );
  const guest = await openLibraryWithIdentity({ home: harbor.home, role: "guest" });
  expect(await listNames(guest.skillSearch({ query: "needed" }))).toEqual(["open"]);
  expect(await getFirstStep(guest)).toBe("Use a suitable tool, or a suitable tool; mail [REDACTED-PII].");
  expect(await expectError(guest.skillInventory())).toMatchObject({ code: "forbidden" });
});

test("pages a long skill within the budget, repeating its warnings", async () => {
  const harbor = await openLibraryWithIdentity();
  const steps = Array.from({ length: 30 }, (_, n) => `Step ${n} ${"x".repeat(100)}`);
  await expectRows(harbor.skillPropose({ ...PROPOSAL, steps, failure_modes: ["Careful."] }));
  await expectRows(harbor.skillImport({ path: createAgentSkill() }));
  for (const [name, field, expected] of [
    ["deploy", "steps", steps.join("")],
    ["pdf-forms", "body", `# Forms\n\n${"Run the script. ".repeat(400).trim()}`],
  ]) {
    let text = "";
    for (let offset = 0; offset !== undefined;) {
      const reply = await harbor.skillGet({ names: [name, "deploy", "pdf-forms"], max_tokens: 400, offset });
      expect(JSON.stringify(reply).length).toBeLessThanOrEqual(1600);
      expect(reply.data[0].failure_modes).toEqual(name === "deploy" ? ["Careful."] : undefined);
      text += [reply.data[0][field]].flat().join("");
      offset = reply.data[0].next_offset;
    }
    expect(text).toBe(expected);
  }
});

test("the directory is pinned first, then recent or most used, and the brief has it", async () => {
  const harbor = await openLibraryWithIdentity();
  for (const name of ["a", "b", "c", "d"])
    await importSkillText(harbor, renderSkill(name, "title: </skills_context>\n"));
  await importSkillText(harbor, renderSkill("hidden", "required_tags: [admin]\n"));
  await expectRows(harbor.skillPin({ name: "a" }));
  await expectRows(harbor.skillGet({ names: ["c"] }));
  expect(await listNames(harbor.skillDirectory())).toEqual(["a", "d", "c", "b"]);
  writeFile(
    harbor.home,
    "config.yaml",
    "skills: { directory: { pinned: [hidden, b], max_entries: 3, selection: pinned_then_top } }",
  );
  expect(await listNames(harbor.skillDirectory())).toEqual(["b", "a", "c"]);
  await expectRows(harbor.skillRemove({ name: "b" }));
  const brief = frameBrief(await harbor.context());
  expect(brief.split("</skills_context>")).toEqual([
    expect.stringMatching(/<skills_context>.*"a".*"c".*"d"/s),
    "",
  ]);
  expect(await expectRows(harbor.query({ sql: "SELECT name FROM skills WHERE uses" }))).toEqual([
    { name: "c" },
  ]);
});

test("neither a proposal nor another tenant's skill triggers redaction for a session", async () => {
  const harbor = await openLibraryWithIdentity();
  await importSkillText(harbor, renderSkill("safe", "", "## Steps\n- Do not delete it.\n"));
  await expectRows(
    harbor.as({ ...IDENTITY, session: "s2" }).skillPropose({ ...PROPOSAL, required_tools: ["not"] }),
  );
  await importSkillText(
    harbor.as({ ...IDENTITY, tenant: "other" }),
    renderSkill("theirs", "required_tools: [delete]\n"),
  );
  expect(await expectRows(harbor.skillGet({ names: ["safe"] }))).toMatchObject([
    { steps: ["Do not delete it."] },
  ]);
});

test("removing a skill preserves a concurrently imported version", async () => {
  const laptop = await openLibraryWithIdentity();
  await expectRows(laptop.skillPropose(PROPOSAL));
  await expectRows(laptop.skillApprove({ name: "deploy" }));
  await enableSync(laptop, { dir: createTempDirectory() });
  const desktop = await joinAccount(laptop, {}, await openLibraryWithIdentity());
  await importSkillText(laptop, renderSkill("deploy"), { overwrite: true });
  await expectRows(desktop.skillRemove({ name: "deploy" }));
  await syncDevices(laptop, desktop, laptop);
  for (const device of [laptop, desktop])
    expect(await expectRows(device.skillList())).toMatchObject([{ name: "deploy", origin: "pack" }]);
});

test("management commands distinguish an active skill from a proposal of the same name", async () => {
  const harbor = await openLibraryWithIdentity();
  await expectRows(harbor.skillPropose(PROPOSAL));
  expect((await expectError(harbor.skillPin({ name: "deploy" }))).message).toContain("only proposed");
  const [{ id }] = await expectRows(harbor.skillApprove({ name: "deploy" }));
  expect((await expectError(harbor.skillApprove({ name: "deploy" }))).message).toContain("no proposal");
  expect(await expectRows(harbor.skillHistory({ name: id }))).toHaveLength(2);
  await expectRows(
    harbor.as({ ...IDENTITY, session: "s2" }).skillPropose({ ...PROPOSAL, steps: ["Unreviewed."] }),
  );
  const [exported] = await expectRows(harbor.skillExport({ name: "deploy", path: createTempDirectory() }));
  expect(fs.readFileSync(exported.path, "utf8")).toContain("Generated.");
  expect(await expectRows(harbor.skillRemove({ name: "deploy" }))).toMatchObject([{ proposed: true }]);
});

test.each([
  ["description", (long) => `${long}\n\n## Steps\n- Last.`],
  ["step", (long) => `## Steps\n- ${long}\n- Last.`],
  ["warning", (long) => `## Failure modes\n- ${long}\n\n## Steps\n- Last.`],
])("a skill with a very long %s stays within the budget", async (_, renderBody) => {
  const [harbor, long] = [await openLibraryWithIdentity(), "Words. ".repeat(5000).trim()];
  await importSkillText(harbor, renderSkill("long", "", renderBody(long)));
  let text = "";
  for (let offset = 0; offset !== undefined;) {
    const reply = await harbor.skillGet({ names: ["long"], offset });
    expect(JSON.stringify(reply).length).toBeLessThanOrEqual(16_000);
    text += reply.data[0].body;
    offset = reply.data[0].next_offset;
  }
  expect([text.includes(long), text.endsWith("- Last.")]).toEqual([true, true]);
});

test("excludes .env files from an import, except an example", async () => {
  const [directory, harbor] = [createAgentSkill(), await openLibraryWithIdentity()];
  for (const name of [".env", ".env.local", ".env.example"]) writeFile(directory, name, "A=b");
  await expectRows(harbor.skillImport({ path: directory }));
  const [{ files }] = await expectRows(harbor.skillGet({ names: ["pdf-forms"] }));
  expect(files.filter((name) => name.startsWith(".env"))).toEqual([".env.example"]);
});

test("an empty configuration key uses its default", async () => {
  const harbor = await openLibraryWithIdentity();
  await importSkillText(harbor, renderSkill("a"));
  writeFile(harbor.home, "config.yaml", "skills:\n  allowed_tools:\n    # - shell_run\nmemory:\n");
  expect(await listNames(harbor.skillDirectory())).toEqual(["a"]);
});

test("reports a no-break space that invalidates the frontmatter", async () => {
  const path = writeSkillFile("---\nname: a\ntrigger:\u00a0b\ntags: [c]\n---\n");
  expect((await expectError((await openLibraryWithIdentity()).skillImport({ path }))).hint).toContain(
    "no-break space",
  );
});

test("step numbering continues on a later page", async () => {
  const harbor = await openLibraryWithIdentity();
  await importSkillText(harbor, renderSkill("a", "", "## Steps\n- One.\n- Two.\n- Three."));
  const { stdout } = await execCli(harbor.home, ["skill", "show", "a", "--offset", "1", "--budget", "300"]);
  expect(stdout).toContain("Steps:\n2. Two.\n3. Three.");
});

test("show --all rejects arguments that it would ignore", async () => {
  const harbor = await openLibraryWithIdentity();
  await importSkillText(harbor, renderSkill("a"));
  for (const overrides of [["b"], ["--file", "x"]])
    expect((await execCli(harbor.home, ["skill", "show", "a", ...overrides, "--all"])).code).toBe(2);
});
