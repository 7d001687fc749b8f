import { expect, test } from "vitest";
import { splitSections } from "../../../src/memory/import-export/markdown-sections.ts";
import { createGitRepository, createTempDirectory, execGit, writeFile } from "../../support/directories.ts";
import { expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";

/** The returned `saveAndImport` writes files to `directory`, imports it, and returns the current notes. */
async function createVault(directory = createTempDirectory()) {
  const harbor = await openTestLibrary();
  const saveAndImport = async (files) => {
    for (const [name, text] of Object.entries(files)) writeFile(directory, name, text);
    await expectRows(harbor.import({ path: directory }));
    return (await expectRows(harbor.recall())).map(({ topic, note }) => `${topic}: ${note}`).sort();
  };
  return { harbor, saveAndImport };
}

test("a section is the text under a heading, exactly", () => {
  const body = "```sh\n# a comment\n```\n\n> # quoted\n\n- a\n\tb\n\n[x]: /1\n[x]: /2\n\n    # code";
  expect(splitSections(`intro\n\n# Empty\n## One ##\n\n${body}\n\nTwo\n===\nlast\n`, 1)).toEqual([
    { heading: "", text: "intro", line: 1 },
    { heading: "One", text: body, line: 4 },
    { heading: "Two", text: "last", line: 20 },
  ]);
});

test("notes go to the file's project, without front matter or hidden files, and wiki links become refs", async () => {
  const { harbor, saveAndImport } = await createVault(
    createGitRepository("https://example.com/acme/shop.git"),
  );
  const files = {
    "a.md": "---\ntags: [x]\n---\nSee [[B#Part|it]]",
    "sub/b.md": "# Part\nb",
    ".trash/c.md": "c",
  };
  expect(await saveAndImport(files)).toEqual(["Part: b", "a: See [[B#Part|it]]"]);
  expect(await expectRows(harbor.recall({ topic: "a" }))).toMatchObject([
    { project: "example.com/acme/shop", refs: await expectIds(harbor.recall({ topic: "Part" })) },
  ]);
});

test("an edited section supersedes its previous version, including when reverted", async () => {
  const { harbor, saveAndImport } = await createVault();
  for (const tool of ["npm", "pnpm", "npm", "npm", "pnpm"])
    expect(await saveAndImport({ "a.md": `# Build\n${tool}\n# Test\nvitest` })).toEqual([
      `Build: ${tool}`,
      "Test: vitest",
    ]);
  expect(await expectRows(harbor.status())).toMatchObject([{ superseded: 3 }]);
});

test("an edit is found after headings were renamed and sections moved", async () => {
  const { saveAndImport } = await createVault();
  await saveAndImport({
    "a.md": "# Shop\n## Usage\nrun the api on 80\n# Web\n## Usage\nopen the page\n## Old\nsame",
  });
  await saveAndImport({
    "a.md": "# Site\n## Usage\nopen the page\n# Store\n## Usage\nrun the api on 80\n## New\nsame",
  });
  expect(
    await saveAndImport({ "a.md": "## Usage\nrun the api on 81\n## Usage\nopen the page\n## New\nsame" }),
  ).toEqual(["New: same", "Usage: open the page", "Usage: run the api on 81"]);
});

test("two files with the same section share a note, through edits of either", async () => {
  const { saveAndImport } = await createVault();
  const saveBothFiles = (a, b) => saveAndImport({ "AGENTS.md": `# T\n${a}`, "CLAUDE.md": `# T\n${b}` });
  expect(await saveBothFiles("v1", "v1")).toEqual(["T: v1"]);
  expect(await saveBothFiles("v1", "v2")).toEqual(["T: v1", "T: v2"]);
  expect(await saveBothFiles("v2", "v2")).toEqual(["T: v2"]);
  expect(await saveBothFiles("v3", "v3")).toEqual(["T: v3"]);
});

test("reports a file that cannot be parsed", async () => {
  const path = writeFile(createTempDirectory(), "deep.md", `${">".repeat(20_000)} x`);
  expect((await expectError((await openTestLibrary()).import({ path }))).message).toContain(
    "deep.md: is nested",
  );
});

test("an unchanged file does not undo a correction made in Harbor", async () => {
  const { harbor, saveAndImport } = await createVault();
  await saveAndImport({ "a.md": "# T\nwrong" });
  await expectRows(
    harbor.remember({ topic: "T", note: "right", supersedes: await expectIds(harbor.recall()) }),
  );
  expect(await saveAndImport({})).toEqual(["T: right"]);
});

test("a first commit or remote neither duplicates nor revives imported notes", async () => {
  const directory = createTempDirectory();
  execGit(directory, "init");
  const { harbor, saveAndImport } = await createVault(directory);
  await saveAndImport({ "a.md": "# Build\nmake\n# Old\nwrong" });
  await expectRows(harbor.forget({ ids: await expectIds(harbor.recall({ topic: "Old" })) }));
  execGit(directory, "commit", "--allow-empty", "--message", "first");
  expect(await saveAndImport({})).toEqual(["Build: make"]);
  expect(await saveAndImport({ "a.md": "# Build\njust\n# Old\nwrong" })).toEqual(["Build: just"]);
  execGit(directory, "remote", "add", "origin", "https://example.com/acme/shop.git");
  expect(await saveAndImport({})).toEqual(["Build: just"]);
  expect(await saveAndImport({ "a.md": "# Build\nmake\n# Old\nwrong" })).toEqual(["Build: make"]);
});
