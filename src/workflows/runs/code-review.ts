import type { Task } from "../../../projections/runs/index.ts";
import { agreement } from "../../../schemas/agreement.ts";
import type { TaskSpec } from "../../../schemas/runs.ts";
import { truncateText } from "../../platform/text/index.ts";
import { requestJson } from "./calls.ts";
import { type Change, listChanges } from "./changes.ts";
import type { Driver } from "./driver.ts";
import { buildPrompt } from "./prompts.ts";
import { storeEvidenceJson } from "./record.ts";
import { type CodeReview, codeReviewReply } from "./replies.ts";

/** Packs the diffs into few chunks of about `maxChars`, so that files are reviewed together. Splits only a diff longer than `maxChars`. */
function chunkDiffs(changes: Change[], maxChars: number): string[] {
  const chunks: string[] = [];
  for (const { path, diff } of changes)
    for (let offset = 0; offset < diff.length; offset += maxChars) {
      const fragment = `${offset > 0 ? `${path}, continued:\n` : ""}${diff.slice(offset, offset + maxChars)}`;
      const fits = (chunks.at(-1)?.length ?? maxChars) + fragment.length <= maxChars;
      chunks.push(fits ? chunks.pop() + fragment : fragment);
    }
  return chunks;
}

/** Lists the blocking issues: severe findings under any `verdict`, or `summary` for a rejection without findings. */
export function listBlockingIssues({ verdict, findings, summary }: CodeReview): string[] {
  const blockingFindings = findings.filter(({ severity }) =>
    verdict === "PASS" ? /^(BLOCKER|CRITICAL|BUG)$/.test(severity) : severity !== "NON_BLOCKING",
  );
  if (verdict !== "PASS" && findings.length === 0) return [summary || "The reviewer asked for changes"];
  return blockingFindings.map(({ title, evidence }) => [title, evidence].filter(Boolean).join(": "));
}

export async function reviewCode(
  driver: Driver,
  tasks: Task[],
  changes: Change[],
  cwd: string,
  task?: Task,
): Promise<CodeReview> {
  const chunks = chunkDiffs(changes, driver.config.review_max_chars);
  const mergedReview: CodeReview = { verdict: "PASS", summary: "", findings: [] };
  for (const [index, chunk] of chunks.entries()) {
    const prompt = buildPrompt("code_reviewer", task, {
      Tasks: task ? [] : tasks.map(({ id, title, criteria }) => ({ id, title, criteria })),
      "All changed files": changes.map(({ path, flags }) => [path, ...flags].join(" ")),
      [`The diff, part ${index + 1} of ${chunks.length}`]: driver.checks.scrub(chunk),
    });
    const chunkReview = await requestJson(
      driver,
      { role: "code_reviewer", task, prompt, cwd },
      codeReviewReply,
    );
    const blockingIssues = listBlockingIssues(chunkReview);
    if (blockingIssues.length > 0) mergedReview.verdict = "CHANGES_REQUIRED";
    mergedReview.summary = `${mergedReview.summary} ${chunkReview.summary}`.trim();
    // The chunks' verdicts are merged into one, so each finding's severity must show whether it blocks.
    const findings =
      chunkReview.findings.length > 0
        ? chunkReview.findings
        : blockingIssues.map((title) => ({
            severity: "BLOCKER",
            title,
            evidence: "",
            affected_task_ids: [],
          }));
    for (const finding of findings)
      mergedReview.findings.push(
        listBlockingIssues({ ...chunkReview, findings: [finding] }).length > 0
          ? finding
          : { ...finding, severity: "NON_BLOCKING" },
      );
  }
  return mergedReview;
}

/** The fix task modifies the code of `tasks`, so it inherits their acceptance and reproduction commands. */
function createFixTask(driver: Driver, tasks: Task[], blockingIssues: string[]): TaskSpec {
  const commands = tasks.flatMap(({ agreement: { acceptance_checks, reproduction_commands } }) => [
    ...Object.values(acceptance_checks).flat(),
    ...reproduction_commands,
  ]);
  const acceptance_checks = commands.length > 0 ? { "AC-1": [...new Set(commands)] } : {};
  let number = 1;
  while (driver.run.tasks.some(({ id }) => id.toUpperCase() === `REVIEW-FIX-${number}`)) number++;
  return {
    id: `REVIEW-FIX-${number}`,
    title: "Fix what the code review found",
    priority: "blocker",
    dependencies: [],
    description: "",
    is_complete: false,
    agreement: agreement.parse({ acceptance_checks }),
    criteria: blockingIssues.map((issue) => `This is fixed: ${truncateText(issue, 300)}`),
    plan: driver.evidence.put(blockingIssues.join("\n\n")),
  };
}

/** Reviews the commits merged since the last passing review. Blocking issues become an ordinary fix task. */
export async function reviewMergedTasks(driver: Driver, tasks: Task[]): Promise<void> {
  const { tip: commit, run } = driver;
  const changes = await listChanges(run.repo, run.reviewed_to, commit);
  const review = await reviewCode(driver, tasks, changes, await driver.getIntegrationWorktree());
  const blockingIssues = listBlockingIssues(review);
  await driver.recordEvent("run.code_reviewed", {
    commit,
    verdict: review.verdict,
    evidence: storeEvidenceJson(driver.evidence, review),
    fix: blockingIssues.length > 0 ? createFixTask(driver, tasks, blockingIssues) : undefined,
  });
}
