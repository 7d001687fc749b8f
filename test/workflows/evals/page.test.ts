import { expect, test } from "vitest";
import { expectRows } from "../../support/harbor.ts";
import { buildScriptText, expectText, useWebApp } from "../../support/web-app.ts";
import { createEvalProject } from "./project.ts";

const app = useWebApp(() => {});

test("the page compares jobs, shows evidence as text, and gives a reference that resolves", async () => {
  const { harbor, writeCandidate, runJob } = await createEvalProject(["a", "b"], {}, { home: app.home });
  const baseline = await runJob({ name: "before" });
  writeCandidate(`echo '${buildScriptText("said")}'`);
  await runJob({ name: buildScriptText("after") });
  const page = await app.open("evals");
  await page.getByRole("link", { name: "after" }).click();
  await page.getByLabel("Baseline").selectOption(baseline.id);
  await expectText(page.getByRole("region", { name: "Gate" }), "REJECT", "NEW_FAILURES_PRESENT");
  await page.getByLabel("Choose trial 2").check();
  const token = await page.getByLabel("Reference").textContent();
  expect(await expectRows(harbor.evalResolve({ token }))).toMatchObject([
    { trials: [{ task: "b", outcome: "no_reward" }] },
  ]);
  await page.getByRole("link", { name: "b", exact: true }).click();
  await expectText(page.getByRole("dialog"), buildScriptText("said"), "not one number");
});
