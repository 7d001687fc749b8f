import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { formatBacklogTask } from "../../support/backlog.ts";
import { listFilesRecursively } from "../../support/directories.ts";
import { expectError, expectRows } from "../../support/harbor.ts";
import { createProject } from "./project.ts";

const SECRET = "plum-Orchard-5520";

test("a run's evidence has no vault value and no labelled password", async () => {
  const { start, harbor } = await createProject({
    backlog: formatBacklogTask("A-1"),
    rules: [{ when: "Role: implementer", shell: `echo ${SECRET} DB_PASS=hunter2 >settings` }],
  });
  await expectRows(harbor.auth({ name: "billing", secret: SECRET }));
  await start();
  const evidence = listFilesRecursively(path.join(harbor.home, "evidence"))
    .map((file) => fs.readFileSync(file, "utf8"))
    .join("\n");
  expect(evidence).toContain("[REDACTED:billing] DB_PASS=[REDACTED:secret]");
  expect(evidence).not.toMatch(/Orchard|hunter2/);
});

test("a run rejects an acceptance check that contains a vault value", async () => {
  const { harbor } = await createProject({
    backlog: formatBacklogTask("A-1"),
    files: { ".manager/contracts.json": { "A-1": { acceptance_checks: { "AC-1": [`echo ${SECRET}`] } } } },
  });
  await expectRows(harbor.auth({ name: "billing", secret: SECRET }));
  expect((await expectError(harbor.runStart({}))).message).toBe(
    "A command of task A-1 contains a value from the vault",
  );
});
