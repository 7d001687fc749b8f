/** No file content causes an internal error or leaves the home unreadable. */
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, listFilesRecursively, writeFile } from "../support/directories.ts";
import { expectRows, openLibraryWithNotes, openTestLibrary } from "../support/harbor.ts";
import { checkMutants } from "../support/mutants.ts";

const IDENTITY = { tenant: "t", user: "u", session: "s" };

const NOTES = [
  { id: "a", topic: "deploys", note: "Wait for the *green* build", created_at: "2025-03-04T10:00:00Z" },
  { id: "b", topic: "deploys", note: "## Roll back\n\nwith `undo`", refs: ["a"], author: "bot" },
];

const SKILL = `---
trigger: a disk is filling
tags: [ops, "disk"]
required_tools: df, du
scope: user
---
Frees space. ![chart](https://example.com/a.png)

## Steps

1. Find the logs.
2. Compress them.

## Failure modes

- A file is open.
`;

const AGENT_SKILL =
  "---\nname: rotate\ndescription: >\n  Rotates logs\ntags: [a]\n---\n# Rotate\n\n[More](more.md)\n";

const POLICY = `field_overrides: { "*ssn": restricted }
roles:
  analyst:
    connectors: { crm: ["list_*", "!get_*"] }
    max_visibility: internal
    notes: { topics: ["!salaries"] }
`;

async function exportNotes(format) {
  const file = path.join(createTempDirectory(), "export");
  await expectRows((await openLibraryWithNotes(NOTES)).export({ format, path: file }));
  return fs.readFileSync(
    format === "markdown"
      ? listFilesRecursively(file).find((exportedFile) => exportedFile.includes("deploys"))
      : file,
  );
}

const importFile = (harbor, file) => harbor.import({ path: file });
const importSkill = (harbor, file) => harbor.skillImport({ path: file, scope: "user", overwrite: true });

test.each([
  ["notes.jsonl", () => exportNotes("jsonl"), importFile],
  ["notes.md", () => exportNotes("markdown"), importFile],
  ["history.jsonl", () => exportNotes("history"), importFile],
  ["rotate.skill.md", () => SKILL, importSkill],
  ["SKILL.md", () => AGENT_SKILL, importSkill],
  ["policy.yaml", () => POLICY, (harbor, file) => harbor.governCheck({ file })],
])("%s", async (name, createValidInput, readInput) => {
  const [harbor, directory, original] = [
    await openTestLibrary(IDENTITY),
    createTempDirectory(),
    await createValidInput(),
  ];
  await expectRows(readInput(await openTestLibrary(IDENTITY), writeFile(directory, name, original)));
  await checkMutants(original, async (mutant) => {
    const { errors } = await readInput(harbor, writeFile(directory, name, mutant));
    expect(errors.filter(({ code }) => code === "internal")).toEqual([]);
  });
  await expectRows(harbor.recall({}));
  await expectRows(harbor.context({}));
  await expectRows(harbor.log({}));
  await expectRows(harbor.verify({}));
});
