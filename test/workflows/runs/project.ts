import { createBacklogRepository } from "../../support/backlog.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";

/** Creates a repository with a backlog, and opens the library in it. */
export async function createProject(options = {}) {
  const fixture = createBacklogRepository(createTempDirectory(), options);
  const harbor = await openTestLibrary({ cwd: fixture.repo });
  const getFirstRow = async (call) => (await expectRows(call))[0];
  return {
    ...fixture,
    harbor,
    start: (input = {}) => getFirstRow(harbor.runStart(input)),
    resume: () => getFirstRow(harbor.runResume()),
    evidence: async (task = "A-1") => (await getFirstRow(harbor.runReview({ task }))).tasks[0],
  };
}
