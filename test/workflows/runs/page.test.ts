import { describe, expect, test } from "vitest";
import { createBacklogRepository, formatBacklogTask } from "../../support/backlog.ts";
import { chromiumPath } from "../../support/chromium.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { isMissing } from "../../support/programs.ts";
import { buildScriptText, expectText, useWebApp } from "../../support/web-app.ts";

describe.skipIf(isMissing("Chromium", chromiumPath))("the runs page", () => {
  const app = useWebApp(() => {});

  test("shows a run, and a task's evidence as text", async () => {
    const title = buildScriptText("Greet");
    const { repo } = createBacklogRepository(createTempDirectory(), {
      backlog: formatBacklogTask("A-1", "", title),
    });
    await expectRows((await openTestLibrary({ home: app.home, cwd: repo })).runStart());
    const page = await app.open("runs");
    await page.getByRole("link", { name: /^A-1/ }).click();
    await expectText(page.getByRole("dialog"), title, "test ! -e broken", "+done");
    expect(page.url()).toContain("task=A-1");
  });
});
