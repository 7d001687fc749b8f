import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createGitRepository, createTempDirectory, execGit } from "../../support/directories.ts";
import { expectError, expectIds, expectRows, openTestLibrary } from "../../support/harbor.ts";

const REMOTE = "git@forge.test:lab/classified.git";

test("a corrupt repository record rejects writes until it is deleted, and allows reads", async () => {
  const cwd = createGitRepository(REMOTE);
  const harbor = await openTestLibrary({ cwd });
  await expectRows(harbor.remember({ topic: "db", note: "before the rename" }));
  await expectRows(harbor.cloudExclude({ project: "." }));
  const directory = path.join(harbor.home, "repositories");
  const file = path.join(directory, fs.readdirSync(directory)[0]);
  fs.writeFileSync(file, "{");
  execGit(cwd, "remote", "set-url", "origin", "git@forge.test:lab/renamed.git");

  const input = { topic: "db", note: "after the rename" };
  expect(await expectError(harbor.remember(input))).toMatchObject({ code: "damaged" });
  expect(await expectRows(harbor.recall({ all_projects: true }))).toHaveLength(1);
  fs.rmSync(file);
  expect(await expectRows(harbor.remember(input))).toHaveLength(1);
});

test("a history with a ref to an excluded note can be imported twice", async () => {
  const source = await openTestLibrary();
  const refs = await expectIds(source.remember({ topic: "db", note: "excluded", project: REMOTE }));
  await expectRows(source.remember({ topic: "db", note: "shared", project: "global", refs }));
  const file = path.join(createTempDirectory(), "history.jsonl");
  await expectRows(source.export({ format: "history", path: file }));
  const target = await openTestLibrary();
  await expectRows(target.cloudExclude({ project: REMOTE }));

  expect(await expectRows(target.import({ path: file }))).toMatchObject([{ imported: 2 }]);
  expect(await expectRows(target.import({ path: file }))).toMatchObject([{ imported: 0, unchanged: 2 }]);
});
